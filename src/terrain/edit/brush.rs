//! Brushes, and what each does to the samples under it.

use bevy::{math::DVec2, prelude::*};

use super::{
    EditError,
    store::{Edit, Paint},
};
use crate::{
    settings::{builders, smoothstep},
    terrain::{
        Heightmap, TerrainLayers,
        field::{Field, MAX_HEIGHT},
        grid::{Placement, samples_of},
    },
};

/// The most samples across one stroke.
pub(super) const MAX_STROKE_SIDE: i32 = 2049;

/// One stroke for [`TerrainEditor::apply`](super::TerrainEditor::apply), in world units.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Brush {
    /// What it does.
    pub effect: BrushEffect,
    /// Its middle. Only [`BrushEffect::Flatten`] uses the height.
    pub center: Vec3,
    /// How far it reaches; half the side of a stamp.
    pub radius: f32,
    /// The part of the radius, from 0 to 1, that gets the full effect. The rest fades out.
    pub hardness: f32,
    /// How much of the effect is applied, from 0 to 1.
    pub strength: f32,
}

/// What a [`Brush`] does.
#[derive(Clone, Debug)]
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

    fn check(&self) -> Result<(), EditError> {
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
            BrushEffect::Paint(layer) => require(layer < TerrainLayers::MAX, "its layer must be from 0 to 7"),
            _ => Ok(()),
        }
    }

    /// The samples under the brush, if any, and their new edits row by row.
    pub(super) fn stroke(&self, field: &Field, placement: &Placement) -> Result<Option<(IRect, Vec<Edit>)>, EditError> {
        self.check()?;
        let (center, scale) = (placement.to_sample(self.center), placement.scale());
        let radius = f64::from(self.radius) / scale.xz();
        let reach =
            radius * if matches!(self.effect, BrushEffect::Stamp { .. }) { std::f64::consts::SQRT_2 } else { 1.0 };
        let Some(samples) = field.grid.samples_within(center.xz() - reach, center.xz() + reach) else {
            return Ok(None);
        };
        if samples.size().max_element() >= MAX_STROKE_SIDE {
            return Err(EditError::Brush("it must cover at most 2049 samples a side"));
        }

        let per_world_height = (1.0 / scale.y) as f32;
        let edit = |sample: IVec2| {
            let offset = ((sample.as_dvec2() - center.xz()) / radius).as_vec2();
            let inside = offset.length() < 1.0;
            let fade = if inside { 1.0 - smoothstep(self.hardness.min(0.9999), 1.0, offset.length()) } else { 0.0 };
            let amount = self.strength * fade;
            let height = || field.sample(sample).height;
            let mut edit = field.edits.get(sample);
            match &self.effect {
                BrushEffect::Stamp { heightmap, scale, angle } => {
                    let on_stamp = Vec2::from_angle(*angle).rotate(offset);
                    if on_stamp.abs().max_element() <= 1.0 {
                        edit.rise +=
                            self.strength * scale * heightmap.bilinear(on_stamp / 2.0 + 0.5) * per_world_height;
                    }
                }
                _ if !inside => {}
                BrushEffect::Raise(rise) => edit.rise += amount * rise * per_world_height,
                BrushEffect::Flatten => edit.rise += amount * (center.y as f32 - height()),
                BrushEffect::Smooth => edit.rise += amount * (surroundings(field, sample, radius) - height()),
                BrushEffect::Paint(layer) => edit.paint = repaint(edit.paint, Some(*layer), amount),
                BrushEffect::ErasePaint => edit.paint = repaint(edit.paint, None, amount),
                BrushEffect::CutHole => edit.hole = true,
                BrushEffect::FillHole => edit.hole = false,
            }
            edit
        };
        let edits: Vec<_> = samples_of(samples).map(edit).collect();
        if !edits.iter().all(|edit| edit.rise.abs() <= MAX_HEIGHT) {
            return Err(EditError::Brush("it would move the ground by more than 1e9"));
        }
        Ok(Some((samples, edits)))
    }
}

/// The average of nine samples. A larger brush spreads them out, to smooth larger bumps.
fn surroundings(field: &Field, sample: IVec2, radius: DVec2) -> f32 {
    // Odd, so that the finest ripple is not stepped over.
    let step = (radius / 8.0).min(DVec2::splat(64.0)).as_ivec2() | 1;
    let around = samples_of(IRect::new(-1, -1, 1, 1));
    around.map(|offset| field.sample(sample + offset * step).height).sum::<f32>() / 9.0
}

fn repaint(paint: Paint, layer: Option<usize>, amount: f32) -> Paint {
    let old = paint.weights();
    Paint::from_weights(std::array::from_fn(|index| old[index].lerp(f32::from(Some(index) == layer), amount)))
}
