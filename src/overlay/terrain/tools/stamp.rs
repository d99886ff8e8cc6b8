//! Adds the heights of an image.

use bevy::prelude::*;
use bevy_egui::egui::{self, Ui};

use super::{Action, TerrainTools, Tool};
use crate::{
    overlay::terrain::chooser::{Chooser, name_of},
    settings::smoothstep,
    terrain::{BrushEffect, Heightmap, HeightmapError},
};

/// The most samples along a side of a dab.
const MAX_SIDE: u32 = 1025;

pub struct Stamp {
    image: Option<(String, Heightmap)>,
    /// From its lowest to its highest, in radii.
    height: f32,
    degrees: f32,
    chooser: Chooser<()>,
}

impl Default for Stamp {
    fn default() -> Self {
        Self { image: None, height: 0.5, degrees: 0.0, chooser: default() }
    }
}

/// The image from 0 to 1, fading out toward the brush's ring so that it leaves no step.
fn faded(image: &Heightmap, falloff: f32) -> Result<Heightmap, HeightmapError> {
    let size = image.size().clamp(UVec2::splat(65), UVec2::splat(MAX_SIDE));
    let (low, high) = image.height_range().into_inner();
    let height = |index: u32| {
        let uv = uvec2(index % size.x, index / size.x).as_vec2() / (size - 1).as_vec2();
        let fade = 1.0 - smoothstep(1.0 - falloff.max(1e-3), 1.0, 2.0 * uv.distance(Vec2::splat(0.5)));
        fade * if high > low { (image.bilinear(uv) - low) / (high - low) } else { 1.0 }
    };
    Heightmap::new(size, (0..size.element_product()).map(height).collect())
}

impl Tool for Stamp {
    fn hint(&self) -> &'static str {
        "Click to add the heights of a grey image, or of any heightmap."
    }

    fn settings(&mut self, ui: &mut Ui, message: &mut String) {
        if ui.button(self.image.as_ref().map_or("Choose an image…", |(name, _)| name)).clicked() {
            self.chooser.open((), "Choose a stamp", None);
        }
        if let Some(((), file)) = self.chooser.show(ui) {
            match file.heightmap() {
                Ok(image) => self.image = Some((name_of(&file.path), image)),
                Err(error) => *message = format!("{}: {error}", name_of(&file.path)),
            }
        }
        ui.add(egui::Slider::new(&mut self.height, -2.0..=2.0).text("Height, in radii"));
        ui.add(egui::Slider::new(&mut self.degrees, -180.0..=180.0).suffix("°").text("Turn"));
    }

    fn press(&mut self, point: Vec3, tools: &TerrainTools) -> Action {
        let Some((_, image)) = &self.image else { return Action::Say("Choose an image to stamp first".into()) };
        let scale = self.height * tools.radius;
        let stamp = |heightmap| BrushEffect::Stamp { heightmap, scale, angle: self.degrees.to_radians() };
        match faded(image, tools.falloff) {
            Ok(heightmap) => Action::Dab(tools.brush(stamp(heightmap), point)),
            Err(error) => Action::Say(error.to_string()),
        }
    }
}
