//! Keeps each terrain's rules in step with its settings and its mask images.

use std::sync::Arc;

use bevy::{asset::LoadState, platform::collections::HashMap, prelude::*};

use super::{Rules, rules::Mask};
use crate::{
    maps::{texels::Texels, watch::name_of},
    scatter::settings::{Scatter, ScatterKind, ScatterStatus, report_problems},
    terrain::{Area, Lands, TerrainLayers},
};

#[derive(Component, Default)]
pub(in crate::scatter) struct Rulebook {
    /// Nothing before the terrain first has ground and its masks have loaded.
    pub rules: Option<Arc<Rules>>,
    /// The terrain's bounds that they were made for. Nothing while they are out of date.
    bounds: Option<Area>,
    masks: HashMap<AssetId<Image>, Mask>,
    /// The kinds that a new `Scatter` is replacing.
    replaced: Vec<ScatterKind>,
}

pub(super) fn remember_code(replaced: On<Discard, Scatter>, mut terrains: Query<(&Scatter, &mut Rulebook)>) {
    if let Ok((scatter, mut rulebook)) = terrains.get_mut(replaced.entity) {
        rulebook.replaced.clone_from(&scatter.kinds);
    }
}

/// A level's kinds take their closures and their meshes with no file from the game's kinds of the same names.
pub(super) fn restore_code(inserted: On<Insert, Scatter>, mut terrains: Query<(&mut Scatter, &mut Rulebook)>) {
    let Ok((mut scatter, mut rulebook)) = terrains.get_mut(inserted.entity) else { return };
    for own in std::mem::take(&mut rulebook.replaced) {
        scatter.kinds.iter_mut().filter(|kind| kind.name == own.name).for_each(|kind| kind.restore_code(&own));
    }
}

/// Nothing while it loads.
fn read_mask(id: AssetId<Image>, images: Option<&Assets<Image>>, server: Option<&AssetServer>) -> Option<Mask> {
    let name = server.map_or_else(|| id.to_string(), |server| name_of(server, id));
    match (images.and_then(|images| images.get(id)), server.map(|server| server.load_state(id))) {
        (Some(image), _) => Some(match Texels::of(image) {
            Ok(texels) => Ok(Some(Arc::new(texels.into_owned()))),
            Err(cause) => Err(format!("its mask {name} is unusable: {cause}")),
        }),
        (None, Some(LoadState::Loading)) => None,
        (None, _) => Some(Err(format!("its mask {name} did not load"))),
    }
}

pub(super) fn follow_settings(
    mut terrains: Query<(Entity, Ref<Scatter>, Ref<TerrainLayers>, &mut Rulebook, &mut ScatterStatus)>,
    lands: Lands,
    (images, server): (Option<Res<Assets<Image>>>, Option<Res<AssetServer>>),
    mut image_events: Option<MessageReader<AssetEvent<Image>>>,
) {
    let changed_images: Vec<_> = image_events.iter_mut().flat_map(MessageReader::read).copied().collect();
    for (terrain, scatter, layers, mut rulebook, mut status) in &mut terrains {
        let Rulebook { rules, bounds, masks, .. } = &mut *rulebook;
        let mask_count = masks.len();
        masks.retain(|&id, _| !changed_images.iter().any(|event| event.is_modified(id) || event.is_added(id)));
        if scatter.is_changed() || layers.is_changed() || masks.len() != mask_count {
            *bounds = None;
        }
        let new_bounds = lands.bounds(terrain);
        if let Some(new_bounds) = new_bounds.filter(|&new| Some(new) != *bounds) {
            let ids: Vec<_> = scatter.used().iter().map(|kind| kind.mask.as_ref().map(Handle::id)).collect();
            masks.retain(|&id, _| ids.contains(&Some(id)));
            for &id in ids.iter().flatten() {
                if !masks.contains_key(&id) {
                    masks.extend(read_mask(id, images.as_deref(), server.as_deref()).map(|mask| (id, mask)));
                }
            }
            let of_kinds = ids.iter().map(|id| id.map_or(Some(Ok(None)), |id| masks.get(&id).cloned()));
            if let Some(of_kinds) = of_kinds.collect() {
                let mut problems = Vec::new();
                let new = rules.insert(Arc::new(Rules::new(&scatter, of_kinds, &layers, new_bounds, &mut problems)));
                status.thinning = new.thinning;
                report_problems(terrain, &mut status.rule_problems, problems);
                *bounds = Some(new_bounds);
            }
        }
        let has_rules = new_bounds.is_some() && *bounds == new_bounds;
        if status.has_rules != has_rules {
            status.has_rules = has_rules;
        }
    }
}
