//! Brushes.

use bevy::prelude::*;
use serde::{Deserialize, Serialize};

use super::EditError;
use crate::{
    settings::builders,
    terrain::{components::TerrainLayers, source::heightmap::Heightmap},
};

/// One dab for [`TerrainEditor::apply`](super::TerrainEditor::apply), in world units.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Brush {
    /// What it does.
    pub effect: BrushEffect,
    /// Its middle. Only [`BrushEffect::Flatten`] and [`BrushEffect::Ramp`] use the height.
    pub center: Vec3,
    /// How far it reaches; half the side of a stamp.
    pub radius: f32,
    /// The part of the radius, from 0 to 1, that gets the full effect. The rest fades out.
    pub hardness: f32,
    /// How much of the effect is applied, from 0 to 1.
    pub strength: f32,
}

/// What a [`Brush`] does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum BrushEffect {
    /// Adds this height, which may be negative.
    Raise(f32),
    /// Moves the ground to the height of the brush's centre.
    Flatten,
    /// Moves each sample to the average of those around it.
    Smooth,
    /// Adds a heightmap, stretched over the brush's square, with no fade.
    Stamp {
        /// The heights to add.
        heightmap: Heightmap,
        /// Multiplies them.
        scale: f32,
        /// In radians, anticlockwise seen from above.
        angle: f32,
    },
    /// Paints the layer with this index in [`TerrainLayers`].
    Paint(usize),
    /// Takes paint off, so that the layers' rules choose again.
    ErasePaint,
    /// Opens a hole, which the picture, rays and bodies all pass through.
    CutHole,
    /// Closes holes that were cut.
    FillHole,
    /// Moves the ground to a straight slope from the brush's centre to a second point. The brush
    /// reaches its radius to each side of that line.
    Ramp {
        /// The other end.
        to: Vec3,
    },
    /// Adds bumps. They depend on the place and not on the brush's centre, so strokes join up.
    Roughen {
        /// The most that they add or take.
        height: f32,
        /// About how wide the largest are.
        size: f32,
        /// Chooses them.
        seed: u32,
    },
    /// Takes back every edit: heights, paint, tint and holes.
    Erase,
    /// Gives the ground this colour, and keeps the grain of its layers. Alpha is how far it covers their
    /// own colour, so [`LinearRgba::NONE`] takes tint off.
    Tint(LinearRgba),
}

impl Brush {
    /// A soft brush at full strength.
    pub fn new(effect: BrushEffect, center: Vec3, radius: f32) -> Self {
        Self { effect, center, radius, hardness: 0.25, strength: 1.0 }
    }

    /// Raises a mound that is `height` tall in the middle.
    pub fn raise(center: Vec3, radius: f32, height: f32) -> Self {
        Self::new(BrushEffect::Raise(height), center, radius)
    }

    /// Digs a pit that is `depth` deep in the middle.
    pub fn lower(center: Vec3, radius: f32, depth: f32) -> Self {
        Self::raise(center, radius, -depth)
    }

    builders! {
        with_hardness => hardness: f32,
        with_strength => strength: f32,
    }

    pub(super) fn check(&self) -> Result<(), EditError> {
        let require = |holds: bool, cause| holds.then_some(()).ok_or(EditError::Brush(cause));
        require(self.center.is_finite(), "its center must be finite")?;
        require(self.radius > 0.0 && self.radius.is_finite(), "its radius must be positive and finite")?;
        require((0.0..=1.0).contains(&self.hardness), "its hardness must be from 0 to 1")?;
        require((0.0..=1.0).contains(&self.strength), "its strength must be from 0 to 1")?;
        match self.effect {
            BrushEffect::Raise(height) => require(height.is_finite(), "its height must be finite"),
            BrushEffect::Stamp { scale, angle, .. } => {
                require(scale.is_finite() && angle.is_finite(), "its scale and angle must be finite")
            }
            BrushEffect::Ramp { to } => require(to.is_finite(), "its other end must be finite"),
            BrushEffect::Roughen { height, size, .. } => {
                require(height.is_finite(), "its height must be finite")?;
                require(size > 0.0 && size.is_finite(), "its size must be positive and finite")
            }
            BrushEffect::Paint(layer) => require(layer < TerrainLayers::CAPACITY, "its layer must be from 0 to 31"),
            BrushEffect::Tint(color) => require(
                color.to_f32_array().iter().all(|channel| (0.0..=1.0).contains(channel)),
                "its colour's channels must be from 0 to 1",
            ),
            _ => Ok(()),
        }
    }
}
