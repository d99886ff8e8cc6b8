//! Spins each sphere, and swaps its maps for prepared copies.
//!
//! The copies cannot be bound beside the base's own: its six textures are all that WebGPU leaves
//! to a material.

use bevy::prelude::*;

use super::{SphereMaterial, SphereState};
use crate::{
    gpu::mark_modified,
    maps::prepare::{Map, MapKind, Maps, NOT_YET},
    settings::within,
};

const KINDS: [MapKind; 5] = [MapKind::Color, MapKind::Color, MapKind::Data, MapKind::Data, MapKind::Normals];

#[derive(Clone, Debug, Default)]
pub(super) struct Swaps {
    /// For each of [`KINDS`]: the game's image, and what the base holds in its place.
    maps: [(Option<Handle<Image>>, Option<Handle<Image>>); KINDS.len()],
    ready: bool,
}

impl Swaps {
    pub fn is_ready(&self) -> bool {
        self.ready
    }

    pub fn originals(&self) -> [Option<&Handle<Image>>; KINDS.len()] {
        self.maps.each_ref().map(|(original, _)| original.as_ref())
    }
}

/// Returns whether the base has changed.
fn swap_maps(SphereMaterial { base, extension }: &mut SphereMaterial, maps: &mut Maps) -> bool {
    let fields = [
        &mut base.base_color_texture,
        &mut base.emissive_texture,
        &mut base.metallic_roughness_texture,
        &mut base.occlusion_texture,
        &mut base.normal_map_texture,
    ];
    let mut changed = false;
    for ((field, (original, stand_in)), kind) in fields.into_iter().zip(&mut extension.swaps.maps).zip(KINDS) {
        if field != stand_in {
            original.clone_from(field);
        }
        *stand_in = original.as_ref().and_then(|original| match maps.get(original, kind) {
            Map::Pending => Some(NOT_YET),
            Map::Unusable => None,
            Map::Ready { image, .. } => Some(image),
        });
        changed |= field != stand_in;
        field.clone_from(stand_in);
    }
    extension.swaps.ready = extension.swaps.maps.iter().all(|(_, stand_in)| *stand_in != Some(NOT_YET));
    changed
}

pub(super) fn update_spheres(
    mut materials: ResMut<Assets<SphereMaterial>>,
    mut maps: Maps,
    state: Res<State<SphereState>>,
    time: Res<Time>,
) {
    let off = *state.get() == SphereState::Off;
    let seconds = if *state.get() == SphereState::Running { time.delta_secs() } else { 0.0 };
    for id in materials.ids().collect::<Vec<_>>() {
        let Some(material) = materials.get_mut_untracked(id) else { continue };
        let swapped = swap_maps(material, &mut maps);
        let mapping = &mut material.extension;
        let drift = within(mapping.spin, -1e3..=1e3) * seconds;
        if drift != 0.0 {
            mapping.turn = (within(mapping.turn, -1e6..=1e6) + drift).rem_euclid(1.0);
        }
        if (std::mem::replace(&mut mapping.off, off) != off) | swapped | (drift != 0.0) {
            mark_modified(&mut materials, id);
        }
    }
}
