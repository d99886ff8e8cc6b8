//! Small copies of maps that egui owns, so that any format shows, as the numbers that were saved.

use bevy::{platform::collections::HashMap, prelude::*};
use bevy_egui::egui::{self, TextureHandle, Ui};

use crate::maps::texels::{Texels, fill, to_u8};

pub(super) const SIDE: u32 = 64;

#[derive(Default)]
pub(super) struct Thumbnails {
    of_images: HashMap<AssetId<Image>, Option<TextureHandle>>,
    #[cfg(feature = "terrain")]
    of_ground: HashMap<crate::terrain::GroundTexture, Option<TextureHandle>>,
    /// When those of images were last thrown away, which is how they follow changes.
    made_at: f64,
}

impl Thumbnails {
    pub fn refresh(&mut self, ui: &Ui) {
        let now = ui.input(|input| input.time);
        if now - self.made_at > 1.0 {
            self.of_images.clear();
            self.made_at = now;
        }
    }

    pub fn of_image(&mut self, ui: &Ui, world: &World, id: AssetId<Image>) -> Option<&TextureHandle> {
        let make = || {
            let image = world.get_resource::<Assets<Image>>()?.get(id)?;
            #[cfg(feature = "terrain")]
            if image.is_compressed() {
                let map = crate::maps::compressed::Compressed::of(image).ok()?;
                let level = (map.size.max_element() / SIDE).max(1).ilog2().min(map.levels - 1);
                return Some(thumbnail(ui, &map.decoded(level).ok()?));
            }
            Some(thumbnail(ui, &Texels::of(image).ok()?))
        };
        self.of_images.entry(id).or_insert_with(make).as_ref()
    }

    #[cfg(feature = "terrain")]
    pub fn of_ground(&mut self, ui: &Ui, texture: crate::terrain::GroundTexture) -> Option<&TextureHandle> {
        self.of_ground.entry(texture).or_insert_with(|| Some(thumbnail(ui, texture.maps().first()?))).as_ref()
    }
}

fn thumbnail(ui: &Ui, texels: &Texels) -> TextureHandle {
    let bytes = fill(UVec2::splat(SIDE), |at| texels.get(at * texels.size / SIDE).xyz().to_array().map(to_u8));
    ui.ctx().load_texture("map", egui::ColorImage::from_rgb([SIDE as usize; 2], &bytes), default())
}
