//! All that decides what grows on one terrain, as it was at one moment.

use std::sync::Arc;

use bevy::prelude::*;

use super::{Rulebook, Rules, ScatterEdits};
use crate::terrain::{Area, Land, Lands};

#[derive(Clone)]
pub(in crate::scatter) struct Habitat {
    pub rules: Arc<Rules>,
    pub land: Land,
    pub edits: ScatterEdits,
}

/// What may grow differently in one habitat than in another.
#[derive(Default)]
pub(in crate::scatter) struct Changes {
    /// Where the ground or the edits differ.
    pub areas: Vec<Area>,
    /// From this index on, kinds may differ anywhere.
    pub first_new_kind: Option<usize>,
    pub is_grass_new: bool,
}

impl Changes {
    /// For the kind with this index. Its neighbours count up to `reach` away.
    pub fn of_kind(&self, kind: usize, reach: f64) -> impl Iterator<Item = Area> {
        let everywhere = self.first_new_kind.filter(|&first| first <= kind).map(|_| Area::ALL);
        self.areas.iter().map(move |area| area.inflate(reach)).chain(everywhere)
    }
}

impl Habitat {
    /// Nothing until the terrain has ground and its masks have loaded.
    pub fn new(terrain: Entity, lands: &Lands, rulebook: &Rulebook, edits: &ScatterEdits) -> Option<Self> {
        Some(Self { rules: rulebook.rules.clone()?, land: lands.get(terrain)?, edits: edits.clone() })
    }

    /// Brings `known` up to date.
    pub fn follow(
        known: &mut Option<Self>,
        terrain: Entity,
        lands: &Lands,
        rulebook: &Rulebook,
        edits: &ScatterEdits,
    ) -> Changes {
        let Some((old, rules)) = known.as_ref().zip(rulebook.rules.as_ref()) else {
            *known = Self::new(terrain, lands, rulebook, edits);
            return Changes { areas: vec![Area::ALL], ..default() };
        };
        let mut areas = lands.changes_since(terrain, &old.land);
        areas.extend(edits.differences(&old.edits));
        // A rule of NaN differs from itself, so the same rules are not compared.
        let has_new_rules = !Arc::ptr_eq(rules, &old.rules);
        let first_new_kind = (0..rules.kinds.len().max(old.rules.kinds.len()))
            .find(|&index| has_new_rules && rules.kinds.get(index) != old.rules.kinds.get(index));
        let changes = Changes { areas, first_new_kind, is_grass_new: rules.grass_layers != old.rules.grass_layers };
        if !changes.areas.is_empty() || has_new_rules {
            *known = Self::new(terrain, lands, rulebook, edits);
        }
        changes
    }
}
