//! The tools. A new one is a file with a [`Tool`], a variant of [`TerrainTool`], and a line in [`Toolbox`].

mod erase;
mod flatten;
mod holes;
mod paint;
mod placing;
mod raise;
mod ramp;
mod roughen;
#[cfg(feature = "scatter")]
mod scatter;
mod shapes;
mod smooth;
mod stamp;
mod tint;
#[cfg(feature = "water")]
mod water;

use bevy::prelude::*;
use bevy_egui::egui::Ui;

use super::TerrainTools;
use crate::terrain::{self, Brush, BrushEffect, TerrainHit};
use placing::Placing;

/// One of the overlay's [`TerrainTools`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, overlay::*};
/// fn sculpt_on_r(keys: Res<ButtonInput<KeyCode>>, mut tools: ResMut<TerrainTools>) {
///     if keys.just_pressed(KeyCode::KeyR) {
///         tools.tool = Some(TerrainTool::Raise);
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TerrainTool {
    /// Lifts the ground.
    Raise,
    /// Digs.
    Lower,
    /// Levels the ground.
    Flatten,
    /// Evens bumps out.
    Smooth,
    /// Makes a straight slope between two clicks.
    Ramp,
    /// Adds bumps.
    Roughen,
    /// Adds the heights of an image.
    Stamp,
    /// Paints [`TerrainTools::layer`].
    Paint,
    /// Colours the ground.
    Tint,
    /// Opens a hole.
    CutHole,
    /// Closes holes that were cut.
    FillHole,
    /// Takes the ground back to its source.
    Erase,
    /// Places a [`Road`](terrain::Road), and drags its points.
    Road,
    /// Places and drags a [`Pad`](terrain::Pad).
    Pad,
    /// Places a [`River`](crate::water::River), and drags its points.
    #[cfg(feature = "water")]
    River,
    /// Places and drags a [`Lake`](crate::water::Lake).
    #[cfg(feature = "water")]
    Lake,
    /// Paints more of [`TerrainTools::kind`].
    #[cfg(feature = "scatter")]
    Grow,
    /// Paints less of it.
    #[cfg(feature = "scatter")]
    Clear,
    /// Places one instance of it.
    #[cfg(feature = "scatter")]
    Plant,
    /// Removes one instance of any kind.
    #[cfg(feature = "scatter")]
    Fell,
}

pub(super) trait Tool: Send + Sync {
    /// How to use it, in one line.
    fn hint(&self) -> &'static str;

    /// Its own settings, under those that all tools share. It may leave a message.
    fn settings(&mut self, _ui: &mut Ui, _message: &mut String) {}

    /// What a press on the ground at a world `point` does.
    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action;

    /// Where a line to the mouse should begin, if anywhere.
    fn start(&self) -> Option<Vec3> {
        None
    }

    /// For a tool that has no brush: the world points that can be dragged, and whether each is the chosen one.
    fn handles(&self) -> Option<Vec<(Vec3, bool)>> {
        None
    }

    /// Called in each frame, with what the mouse has done since a press that gave [`Action::Place`].
    fn place(&mut self, _gestures: &[Gesture], _world: &mut World, _tools: &mut TerrainTools) {}
}

#[derive(Clone, Copy)]
pub(super) enum Gesture {
    /// Along this ray.
    Press(TerrainHit, Ray3d),
    /// To this point on the ground.
    Drag(Vec3),
    Release,
}

pub(super) enum Action {
    /// Begins a stroke.
    Drag(Brush),
    /// Applies a brush once.
    Dab(Brush),
    /// Leaves it to [`Tool::place`].
    Place,
    /// Changes no ground.
    Say(String),
}

impl TerrainTools {
    /// A brush with the settings that all tools share.
    fn brush(&self, effect: BrushEffect, center: Vec3) -> Brush {
        Brush::new(effect, center, self.radius).with_strength(self.strength).with_hardness(1.0 - self.falloff)
    }
}

/// Every tool, with its label, in the order of the buttons.
#[derive(Resource)]
pub(super) struct Toolbox(Vec<(TerrainTool, &'static str, Box<dyn Tool>)>);

impl Default for Toolbox {
    fn default() -> Self {
        use TerrainTool::*;
        Self(vec![
            (Raise, "Raise", Box::new(raise::Raise::UP)),
            (Lower, "Lower", Box::new(raise::Raise::DOWN)),
            (Flatten, "Flatten", Box::new(flatten::Flatten::default())),
            (Smooth, "Smooth", Box::new(smooth::Smooth)),
            (Ramp, "Ramp", Box::new(ramp::Ramp::default())),
            (Roughen, "Roughen", Box::new(roughen::Roughen::default())),
            (Stamp, "Stamp", Box::new(stamp::Stamp::default())),
            (Paint, "Paint", Box::new(paint::Paint::default())),
            (Tint, "Tint", Box::new(tint::Tint::default())),
            (CutHole, "Cut hole", Box::new(holes::Holes::Cut)),
            (FillHole, "Fill hole", Box::new(holes::Holes::Fill)),
            (Erase, "Erase", Box::new(erase::Erase)),
            (Road, "Road", Box::new(Placing::<terrain::Road>::default())),
            (Pad, "Pad", Box::new(Placing::<terrain::Pad>::default())),
            #[cfg(feature = "water")]
            (River, "River", Box::new(Placing::<crate::water::River>::default())),
            #[cfg(feature = "water")]
            (Lake, "Lake", Box::new(Placing::<crate::water::Lake>::default())),
            #[cfg(feature = "scatter")]
            (Grow, "Grow", Box::new(scatter::Sowing::toward(1.0))),
            #[cfg(feature = "scatter")]
            (Clear, "Clear", Box::new(scatter::Sowing::toward(-1.0))),
            #[cfg(feature = "scatter")]
            (Plant, "Plant", Box::new(scatter::OneByOne::Plant)),
            #[cfg(feature = "scatter")]
            (Fell, "Fell", Box::new(scatter::OneByOne::Fell)),
        ])
    }
}

impl Toolbox {
    pub fn labels(&self) -> impl Iterator<Item = (TerrainTool, &'static str)> {
        self.0.iter().map(|(tool, label, _)| (*tool, *label))
    }

    pub fn get(&mut self, tool: TerrainTool) -> &mut dyn Tool {
        let index = self.0.iter().position(|(known, ..)| *known == tool).unwrap_or_default();
        &mut *self.0[index].2
    }
}
