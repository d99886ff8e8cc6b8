//! A body of water as it lies in the world.

use std::sync::Arc;

use bevy::prelude::*;

use super::{basin::Basin, river::PlacedRiver};

#[derive(Component, Clone)]
pub(super) enum Body {
    Sea { level: f32 },
    Lake(Arc<Basin>),
    River(Arc<PlacedRiver>),
}

/// Water at rest or flowing, without its waves.
pub(super) struct Surface {
    pub height: f32,
    pub current: Vec3,
}

impl Body {
    /// At a world x and z, whether or not the ground there is lower.
    pub fn surface(&self, point: Vec2) -> Option<Surface> {
        match self {
            &Self::Sea { level } => Some(Surface { height: level, current: Vec3::ZERO }),
            Self::Lake(basin) => basin.holds(point).then(|| Surface { height: basin.level, current: Vec3::ZERO }),
            Self::River(river) => river.surface(point),
        }
    }

    pub fn has_waves(&self) -> bool {
        !matches!(self, Self::River(_))
    }
}
