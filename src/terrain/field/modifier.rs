//! The trait by which a game's own components shape a terrain.

use bevy::prelude::*;

use super::{Paint, TerrainChannels};
use crate::terrain::components::TerrainLayers;

/// A component that changes the ground for as long as it exists: a crater, a terrace, a biome's paint.
///
/// Modifiers lie over a terrain's source and under its edits. One works on the terrain that it is a
/// descendant of, or on every terrain if there is none. It works in its entity's local space, so
/// `Transform` moves it, turns it about the terrain's up axis and scales it. When it moves, changes
/// or goes, only the ground that it covered and covers is baked again.
///
/// One that gives NaN or has bad bounds is left out, with an error that names its entity.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_relief::terrain::{ModifierArea, RegisterTerrainModifier, TerrainModifier};
///
/// #[derive(Component, Clone)]
/// struct Crater {
///     radius: f32,
/// }
///
/// impl TerrainModifier for Crater {
///     fn bounds(&self) -> Rect {
///         Rect::from_center_half_size(Vec2::ZERO, Vec2::splat(self.radius))
///     }
///
///     fn modify(&self, area: &mut ModifierArea) {
///         for sample in area.samples() {
///             let bowl = (1.0 - (sample.position() / self.radius).length_squared()).max(0.0);
///             sample.height -= 0.3 * self.radius * bowl;
///             sample.paint(2, bowl.sqrt());
///         }
///     }
/// }
///
/// App::new().register_terrain_modifier::<Crater>().add_systems(Startup, |mut commands: Commands| {
///     commands.spawn((Crater { radius: 20.0 }, Transform::from_xyz(100.0, 0.0, 40.0)));
/// });
/// ```
pub trait TerrainModifier: Component + Clone {
    /// The local x and z that it may change. They must be finite.
    fn bounds(&self) -> Rect;

    /// Changes some of the samples within its bounds.
    ///
    /// It runs on any thread, for many areas and at many spacings. A sample's height and hole must
    /// come out the same in each, or cracks open: work them out from that sample alone.
    fn modify(&self, area: &mut ModifierArea);

    /// What it changes; anything else that it writes is ignored. Naming no more than is needed saves
    /// work, since paint alone rebuilds no triangles or colliders.
    fn channels(&self) -> TerrainChannels {
        TerrainChannels::ALL
    }

    /// Higher ones lie over lower ones. Among equals, the later added lies over the earlier.
    fn order(&self) -> i32 {
        0
    }

    /// For a long or scattered modifier: the parts of its bounds outside which it changes nothing. When
    /// it changes, only the pieces that differ are baked again. With none, it is all one piece.
    fn pieces(&self) -> Vec<ModifierPiece> {
        Vec::new()
    }

    /// Whether it is given the finished heights, with every other modifier and the edits. It can then
    /// only paint and tint.
    fn sees_edits(&self) -> bool {
        false
    }

    /// What it makes of the ground at a local `point` within its bounds, which lies on the finished surface.
    /// Nothing is scattered where it is not [`GroundUse::Open`].
    fn ground_use(&self, _point: Vec3) -> GroundUse {
        GroundUse::Open
    }
}

/// See [`TerrainModifier::ground_use`]. Where modifiers differ, the later variant counts.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::terrain::GroundUse;
/// // For a modifier whose floor is round.
/// fn ground_use(point: Vec3) -> GroundUse {
///     if point.xz().length() < 5.0 { GroundUse::Built } else { GroundUse::Open }
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum GroundUse {
    /// Anything may grow.
    #[default]
    Open,
    /// A road, a floor or the like.
    Built,
    /// It is under water.
    Water,
}

/// One of [`TerrainModifier::pieces`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::*};
/// // The third post of a fence, after it has been moved twice.
/// let piece = ModifierPiece::new(Rect::from_center_size(vec2(6.0, 0.0), Vec2::ONE), 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModifierPiece {
    /// Local x and z. Pieces may overlap.
    pub rect: Rect,
    /// Any number that changes whenever what this piece does to the ground changes, such as a hash.
    pub version: u64,
}

impl ModifierPiece {
    /// A piece with this [`rect`](Self::rect) and [`version`](Self::version).
    pub fn new(rect: Rect, version: u64) -> Self {
        Self { rect, version }
    }
}

/// A rectangle of a terrain's samples, as the source and lower modifiers have left them.
///
/// ```
/// # use bevy_relief::terrain::ModifierArea;
/// fn cut_terraces(area: &mut ModifierArea) {
///     area.samples().for_each(|sample| sample.height = (sample.height / 2.0).floor() * 2.0);
/// }
/// ```
pub struct ModifierArea {
    pub(super) samples: Vec<ModifierSample>,
    pub(super) rect: Rect,
    pub(super) spacing: f32,
}

impl ModifierArea {
    /// The samples, all within the modifier's bounds.
    pub fn samples(&mut self) -> impl Iterator<Item = &mut ModifierSample> {
        self.samples.iter_mut()
    }

    /// Local x and z around all of them, for a modifier of many parts to pass over the far ones.
    pub fn rect(&self) -> Rect {
        self.rect
    }

    /// The local distance between them, which is large for distant ground.
    ///
    /// Paint may depend on it. A modifier whose bounds hold over a million of the terrain's samples
    /// should draw no line thinner than this; a smaller one's paint is averaged for it.
    pub fn spacing(&self) -> f32 {
        self.spacing
    }
}

/// One sample of a [`ModifierArea`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::terrain::ModifierSample;
/// fn sink_a_well(sample: &mut ModifierSample) {
///     sample.hole |= sample.position().length() < 1.0;
///     sample.tint(LinearRgba::gray(0.3), 1.0 - sample.position().length() / 3.0);
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ModifierSample {
    /// In the modifier's local space, so 0 is the height of its entity.
    pub height: f32,
    /// Whether the triangles that touch it are missing.
    pub hole: bool,
    pub(super) position: Vec2,
    pub(super) paint: Paint,
    pub(super) painted_badly: bool,
}

impl ModifierSample {
    /// Its x and z in the modifier's local space.
    pub fn position(&self) -> Vec2 {
        self.position
    }

    /// Covers it with an `amount`, from 0 to 1, of the layer with this index in [`TerrainLayers`].
    pub fn paint(&mut self, layer: usize, amount: f32) {
        self.painted_badly |= amount.is_nan() || layer >= TerrainLayers::CAPACITY;
        if amount > 0.0 && !self.painted_badly {
            self.paint = self.paint.toward(Some(layer), amount.min(1.0));
        }
    }

    /// Covers it with an `amount`, from 0 to 1, of a colour, as [`BrushEffect::Tint`](crate::terrain::BrushEffect::Tint) does.
    pub fn tint(&mut self, color: LinearRgba, amount: f32) {
        self.painted_badly |= amount.is_nan();
        if amount > 0.0 {
            self.paint = self.paint.tinted(color, amount.min(1.0));
        }
    }
}

/// A [`TerrainModifier`] of any type.
pub(super) trait Modify: Send + Sync {
    fn modify(&self, area: &mut ModifierArea);

    fn ground_use(&self, point: Vec3) -> GroundUse;
}

impl<M: TerrainModifier> Modify for M {
    fn modify(&self, area: &mut ModifierArea) {
        TerrainModifier::modify(self, area);
    }

    fn ground_use(&self, point: Vec3) -> GroundUse {
        TerrainModifier::ground_use(self, point)
    }
}
