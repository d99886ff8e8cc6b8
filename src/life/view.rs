//! The image that a board paints: its window onto the cells, and its colours.

use bevy::{
    image::ImageSampler,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat, TextureUsages},
};

use super::{Life, canvas::Window};
use crate::{
    gpu::mark_modified,
    settings::{builders, within},
};

const MAX_NATURAL_SIDE: u32 = 2048;
const MAX_SIDE: u32 = 4096;

/// The image that a [`Life`] board paints, in linear `Rgba16Float`, for a sprite, a UI node or a
/// material. Without one, the plugin makes it in the board's first frame.
///
/// It is replaced, under the same handle, when its size changes. Sprites, UI and this crate's and
/// Bevy's standard materials follow; touch a material of your own, or fix [`LifeView::resolution`].
#[derive(Component, Clone, Debug, Default)]
pub struct LifeImage(Option<Handle<Image>>);

impl LifeImage {
    /// Paints into `image`, replacing what it holds. `Assets::reserve_handle` gives a fresh one.
    pub fn new(image: Handle<Image>) -> Self {
        Self(Some(image))
    }

    /// The image, once there is one.
    pub fn image(&self) -> Option<&Handle<Image>> {
        self.0.as_ref()
    }
}

/// The part of a [`Life`] board that its image shows. A pixel that covers several cells shows
/// their density.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[non_exhaustive]
pub struct LifeView {
    /// The image's size, up to 4096 a side. Without it, the board's own, shrunk to fit 2048.
    pub resolution: Option<UVec2>,
    /// The point in the middle of the image, from (0, 0) at the board's top left to (1, 1).
    pub center: Vec2,
    /// At 1, the whole board just fits.
    #[reflect(@0.1..=4096.0_f32)]
    pub zoom: f32,
}

impl Default for LifeView {
    fn default() -> Self {
        Self { resolution: None, center: Vec2::splat(0.5), zoom: 1.0 }
    }
}

impl LifeView {
    builders! {
        with_resolution => resolution: UVec2,
        with_center => center: Vec2,
        with_zoom => zoom: f32,
    }

    /// The cell coordinates at a point of the image, given from (0, 0) at its top left to (1, 1).
    /// Their floor is the cell.
    pub fn cell_at(&self, life: &Life, point: Vec2) -> Vec2 {
        let window = self.window(life.cells.board.as_ref().map_or(life.size, |board| board.size));
        window.corner + point * window.pixels.as_vec2() * window.cells_per_pixel
    }

    pub(super) fn window(&self, board: UVec2) -> Window {
        let board = board.clamp(UVec2::ONE, UVec2::splat(Life::MAX_SIDE));
        let shrink = board.max_element().div_ceil(MAX_NATURAL_SIDE);
        let pixels = self
            .resolution
            .unwrap_or(board.map(|side| side.div_ceil(shrink)))
            .clamp(UVec2::ONE, UVec2::splat(MAX_SIDE));
        let cells_per_pixel = (board.as_vec2() / pixels.as_vec2()).max_element() / within(self.zoom, 0.01..=1e5);
        let center = self.center.map(|part| within(part, -10.0..=10.0)) * board.as_vec2();
        Window { pixels, corner: center - pixels.as_vec2() / 2.0 * cells_per_pixel, cells_per_pixel }
    }
}

/// The colours of a [`Life`] board. Each channel shows the largest that applies.
///
/// A [`RuleTable`](super::RuleTable) brings its own colours, and has no trail.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[non_exhaustive]
pub struct LifePalette {
    /// A live cell.
    pub alive: Color,
    /// A cell in the first dying state of a Generations rule. Later states are darker.
    pub dying: Color,
    /// Where a cell has been alive.
    pub trail: Color,
    /// Multiplies the trail's sRGB values in each generation; 0 for no trail. It is exact at up to
    /// four generations a frame.
    #[reflect(@0.0..=1.0_f32)]
    pub fade: f32,
    /// A dead cell.
    pub dead: Color,
    /// Beyond the board's edges.
    pub outside: Color,
}

impl Default for LifePalette {
    fn default() -> Self {
        Self {
            alive: Color::srgb(1.0, 0.9, 0.5),
            dying: Color::srgb(0.9, 0.35, 0.2),
            trail: Color::srgb(0.15, 0.1, 0.45),
            fade: 0.92,
            dead: Color::BLACK,
            outside: Color::srgb(0.09, 0.09, 0.11),
        }
    }
}

impl LifePalette {
    builders! {
        with_alive => alive: Color,
        with_dying => dying: Color,
        with_trail => trail: Color,
        with_fade => fade: f32,
        with_dead => dead: Color,
        with_outside => outside: Color,
    }
}

pub(super) fn size_images(
    mut boards: Query<(&Life, &LifeView, &mut LifeImage)>,
    mut images: ResMut<Assets<Image>>,
    mut materials: Option<ResMut<Assets<StandardMaterial>>>,
) {
    for (life, view, mut target) in &mut boards {
        let pixels = view.window(life.cells.board.as_ref().map_or(UVec2::ONE, |board| board.size)).pixels;
        let size = Extent3d { width: pixels.x, height: pixels.y, depth_or_array_layers: 1 };
        let mut wanted = Image::new_uninit(size, TextureDimension::D2, TextureFormat::Rgba16Float, default());
        if !life.cells.has_no_gpu {
            wanted.texture_descriptor.usage |= TextureUsages::STORAGE_BINDING;
        }
        wanted.sampler = ImageSampler::nearest();
        let Some(handle) = target.0.clone() else {
            target.0 = Some(images.add(wanted));
            continue;
        };
        if images.get(&handle).is_some_and(|image| image.texture_descriptor == wanted.texture_descriptor)
            || images.insert(&handle, wanted).is_err()
        {
            continue;
        }
        let Some(materials) = &mut materials else { continue };
        // A material goes on showing the old texture until it is touched.
        let shows_it = |material: &StandardMaterial| {
            [&material.base_color_texture, &material.emissive_texture].contains(&&target.0)
        };
        for id in materials.iter().filter(|(_, material)| shows_it(material)).map(|(id, _)| id).collect::<Vec<_>>() {
            mark_modified(materials, id);
        }
    }
}
