//! What covers a terrain: its layers, and the rules that place them.

use bevy::prelude::*;

use super::{Band, GroundTexture, Terrain, TerrainLayer};
use crate::{
    settings::{FoldedInParts, builders, within},
    terrain::space::is_height,
};

/// The look of a [`Terrain`] that has no material of its own.
///
/// The first layer lies everywhere. Each later one covers those before it wherever both of its
/// bands hold. Splat maps and painting override the rules.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone, @FoldedInParts)]
#[type_path = "bevy_relief::terrain::layers"]
#[non_exhaustive]
pub struct TerrainLayers {
    /// Layers beyond [`TerrainLayers::CAPACITY`] are left out, with a warning.
    pub layers: Vec<TerrainLayer>,
    /// What the layers' height bands count in.
    pub heights: LayerHeights,
    /// The height of the shore, for relative heights, where the water is not the terrain's own.
    pub shore: Option<f32>,
    /// How much noise roughens the layers' borders, colours and normals; 0 for none.
    #[reflect(@0.0..=2.0_f32)]
    pub variation: f32,
    /// Images stretched over the terrain, whose channels are the weights of layers 0 to 3 and 4
    /// to 7. Alpha counts only for what red, green and blue leave. Weights that add up to less
    /// than 1 leave the rest to the rules.
    pub splat_maps: [Option<Handle<Image>>; 2],
    /// Further splat maps, for layers 8 to 11, 12 to 15 and so on.
    pub more_splat_maps: Vec<Option<Handle<Image>>>,
    /// The layer that each channel of the splat maps shows, if any. While it is empty, each shows the
    /// layer with its own index.
    pub splat_layers: Vec<Option<usize>>,
    /// A picture, such as a satellite's, that is stretched over the terrain as splat maps are. The
    /// ground takes its colour as far as its alpha says, and keeps the grain of the layers.
    pub color_map: Option<Handle<Image>>,
    /// The colour of deep water.
    pub water_color: Color,
    /// The depth, in the terrain's units, at which water hides most of its bed.
    #[reflect(@0.0..=100.0_f32)]
    pub water_clarity: f32,
}

/// What the height bands of [`TerrainLayers`] count in.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::terrain::layers"]
#[non_exhaustive]
pub enum LayerHeights {
    /// 0 at the water, or at the lowest ground if there is none, and 1 at the highest ground.
    #[default]
    Relative,
    /// The terrain's own units.
    Absolute,
}

/// Plain sand, grass, rock and snow, in that order. [`TerrainLayers::natural`] looks better and costs more.
impl Default for TerrainLayers {
    fn default() -> Self {
        Self::new([
            TerrainLayer::new(LinearRgba::rgb(0.36, 0.30, 0.19)).with_name("Sand"),
            TerrainLayer::new(LinearRgba::rgb(0.062, 0.105, 0.026))
                .with_name("Grass")
                .with_heights(Band::above(0.004, 0.005)),
            TerrainLayer::new(LinearRgba::rgb(0.155, 0.138, 0.122))
                .with_name("Rock")
                .with_slopes(Band::above(35.0, 11.0)),
            TerrainLayer::new(LinearRgba::rgb(0.82, 0.84, 0.88))
                .with_name("Snow")
                .with_roughness(0.7)
                .with_heights(Band::above(0.6, 0.11))
                .with_slopes(Band::below(45.0, 9.0)),
        ])
    }
}

impl TerrainLayers {
    /// The most layers on one terrain. Up to eight can be painted on the same spot.
    pub const CAPACITY: usize = 32;
    /// How many layers [`TerrainQuery::layer_weights`](crate::terrain::TerrainQuery::layer_weights) and
    /// [`splat_maps`](Self::splat_maps) cover. A terrain may have more.
    pub const MAX: usize = 8;

    /// Textured ground from the shore to the peaks, for a terrain in metres. It needs no files.
    ///
    /// The layers are sand, grass, dry grass, earth, scree, rock, cliff and snow, in that order.
    pub fn natural() -> Self {
        use GroundTexture::*;
        let layer = |name: &str, texture: GroundTexture, tile_size: f32, far_scale: f32| {
            TerrainLayer::default()
                .with_name(name)
                .with_texture(texture)
                .with_tile_size(tile_size)
                .with_far_scale(far_scale)
        };
        Self::new([
            layer("Sand", Sand, 4.0, 1.0),
            layer("Grass", Grass, 3.0, 3.5).with_heights(Band::above(0.003, 0.004)),
            layer("Dry grass", DryGrass, 3.5, 3.5).with_heights(Band::above(0.2, 0.24)).with_hollows(-0.5),
            layer("Earth", Earth, 3.0, 6.0).with_heights(Band::above(0.1, 0.15)).with_slopes(Band::above(35.0, 9.0)),
            layer("Scree", Scree, 5.0, 8.0).with_heights(Band::above(0.4, 0.14)).with_hollows(0.5),
            layer("Rock", Rock, 14.0, 9.0).with_slopes(Band::above(39.0, 10.0)),
            layer("Cliff", Cliff, 40.0, 9.0).with_slopes(Band::above(48.0, 10.0)),
            // Its wide fade lets the rock's heights decide, so that it lies on ledges and in cracks.
            layer("Snow", Snow, 12.0, 8.0)
                .with_roughness(0.7)
                .with_heights(Band::above(0.52, 0.14))
                .with_slopes(Band::below(46.0, 24.0))
                .with_hollows(1.0),
        ])
    }

    /// These layers, with relative heights.
    pub fn new(layers: impl IntoIterator<Item = TerrainLayer>) -> Self {
        Self {
            layers: layers.into_iter().collect(),
            heights: default(),
            shore: None,
            variation: 1.0,
            splat_maps: default(),
            more_splat_maps: Vec::new(),
            splat_layers: Vec::new(),
            color_map: None,
            water_color: LinearRgba::rgb(0.004, 0.022, 0.034).into(),
            water_clarity: 3.0,
        }
    }

    builders! {
        with_heights => heights: LayerHeights,
        with_shore => shore: f32,
        with_variation => variation: f32,
        with_splat_maps => splat_maps: [Option<Handle<Image>>; 2],
        with_more_splat_maps => more_splat_maps: Vec<Option<Handle<Image>>>,
        with_color_map => color_map: Handle<Image>,
        with_water_color => water_color: Color,
        with_water_clarity => water_clarity: f32,
    }

    pub(crate) fn used(&self) -> &[TerrainLayer] {
        &self.layers[..self.layers.len().min(Self::CAPACITY)]
    }

    pub(crate) fn all_splat_maps(&self) -> [Option<&Handle<Image>>; Self::CAPACITY / 4] {
        let mut maps = self.splat_maps.iter().chain(&self.more_splat_maps);
        std::array::from_fn(|_| maps.next()?.as_ref())
    }

    pub(crate) fn layers_of_splat_channels(&self) -> [Option<usize>; Self::CAPACITY] {
        let chosen = |channel: usize| *self.splat_layers.get(channel)?;
        let layers =
            std::array::from_fn(|channel| if self.splat_layers.is_empty() { Some(channel) } else { chosen(channel) });
        layers.map(|layer| layer.filter(|&layer| layer < Self::CAPACITY))
    }

    /// Every image that it names.
    pub(crate) fn images(&self) -> impl Iterator<Item = &Handle<Image>> {
        let of_layers = self.used().iter().flat_map(TerrainLayer::maps);
        of_layers.chain(self.all_splat_maps()).flatten().chain(&self.color_map)
    }

    /// `order` has the index of each layer that stays. Nothing if it is empty or names one wrongly.
    pub(crate) fn reordered(&self, order: &[usize]) -> Option<Self> {
        let new_index = |old: usize| order.iter().position(|&index| index == old);
        let layers: Vec<_> = order.iter().map(|&old| self.used().get(old).cloned()).collect::<Option<_>>()?;
        if layers.is_empty() || order.iter().enumerate().any(|(new, &old)| new_index(old) != Some(new)) {
            return None;
        }
        let has_splat_maps = self.all_splat_maps().iter().any(Option::is_some);
        let moved = self.layers_of_splat_channels().map(|layer| layer.and_then(new_index));
        let splat_layers = if has_splat_maps { moved.to_vec() } else { self.splat_layers.clone() };
        Some(Self { layers, splat_layers, ..self.clone() })
    }

    pub(crate) fn usable_variation(&self) -> f32 {
        within(self.variation, 0.0..=2.0)
    }

    /// The height that the bands call 0, and what they count for each unit above it.
    pub(crate) fn height_frame(&self, terrain: &Terrain, ground_range: Vec2) -> Vec2 {
        match self.heights {
            LayerHeights::Absolute => Vec2::Y,
            LayerHeights::Relative => {
                // Ground that stays clear of the water has no beach, and flat ground no peaks.
                let span = (ground_range.y - ground_range.x).max(8.0 * terrain.cell_size.min(1.0));
                let zero = self
                    .shore
                    .filter(|&shore| is_height(shore))
                    .or(terrain.water_level)
                    .unwrap_or(ground_range.x - 0.02 * span);
                vec2(zero, 1.0 / (ground_range.y - zero).max(0.5 * span).max(1e-6))
            }
        }
    }
}
