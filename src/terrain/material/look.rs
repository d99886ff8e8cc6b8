//! The default material's uniform. `look.wgsl` describes the fields.

use bevy::{math::DVec2, prelude::*, render::render_resource::ShaderType};

use super::{
    pattern::{self, MOST_BORDER_NOISE},
    textures::LayerTextures,
};
use crate::{
    settings::within,
    terrain::{
        components::{Band, TerrainLayer, TerrainLayers, TerrainShadows},
        field::Hollows,
        shadows::ShadowMap,
        space::{Grid, MAX_HEIGHT, lift},
    },
};

/// The shifts of a layer's maps repeat after this many tiles.
const SHIFT_PERIOD: f64 = 64.0;
const BINS: usize = 64;

#[derive(ShaderType, Clone, Copy, Default, PartialEq)]
struct GpuLayer {
    color: Vec3,
    roughness: f32,
    heights: Vec3,
    hollows: f32,
    slopes: Vec3,
    strength: f32,
    repeats: Vec3,
    green: f32,
    phase: Vec3,
    far_shrink: f32,
    far_phase: Vec3,
    variation: f32,
    slices: IVec4,
}

#[derive(ShaderType, Clone, PartialEq)]
pub(super) struct GpuLook {
    layers: [GpuLayer; TerrainLayers::CAPACITY],
    layers_by_height: [UVec4; BINS / 4],
    layers_by_slope: [UVec4; BINS / 4],
    height_bins: Vec2,
    slope_bins: Vec2,
    water_color: Vec3,
    water_clarity: f32,
    height_frame: Vec2,
    layer_bits: u32,
    units_per_cell: f32,
    hollows_level: u32,
    roughness_channel: u32,
    shadow_uv: Vec4,
    shadow_frame: Vec2,
    to_sun: Vec3,
    sky_occlusion: f32,
}

fn albedo(color: Color) -> Vec3 {
    color.to_linear().to_vec3().map(|channel| within(channel, 0.0..=16.0))
}

impl GpuLayer {
    fn new(layer: &TerrainLayer, variation: f32, slices: IVec4, grid: &Grid, anchor: IVec2) -> Self {
        let tile_size = within(layer.tile_size, 1e-3..=1e9);
        let repeats = grid.cell_size / f64::from(tile_size);
        // In f64, so that the maps do not jump when the anchor does.
        let phase = |repeats: DVec2| {
            lift((anchor.as_dvec2() * repeats / SHIFT_PERIOD).fract_gl() * SHIFT_PERIOD, 0.0).as_vec3()
        };
        let far_shrink = 1.0 / within(layer.far_scale, 1.0..=32.0);
        let is_generated = layer.texture.is_some() && layer.normal_map.is_none();
        Self {
            color: albedo(layer.color),
            roughness: within(layer.roughness, 0.0..=1.0),
            heights: layer.heights.packed(),
            hollows: layer.usable_hollows(),
            slopes: layer.slopes.packed(),
            strength: within(layer.strength, -16.0..=16.0),
            repeats: lift(repeats, 1.0 / f64::from(tile_size)).as_vec3(),
            green: if is_generated { 1.0 } else { layer.green.sign() },
            phase: phase(repeats),
            far_shrink,
            far_phase: phase(repeats * f64::from(far_shrink)),
            variation,
            slices,
        }
    }
}

impl GpuLook {
    pub fn new(
        layers: &TerrainLayers,
        textures: &LayerTextures,
        grid: &Grid,
        anchor: IVec2,
        height_frame: Vec2,
    ) -> Self {
        let plain = [TerrainLayer::default()];
        let used = if layers.used().is_empty() { &plain } else { layers.used() };
        let mut gpu_layers = [GpuLayer::default(); TerrainLayers::CAPACITY];
        for (index, layer) in used.iter().enumerate() {
            let slices = textures.slices.get(index).copied().unwrap_or(IVec4::NEG_ONE);
            gpu_layers[index] = GpuLayer::new(layer, layers.usable_variation(), slices, grid, anchor);
        }
        let noise = MOST_BORDER_NOISE * layers.usable_variation();
        let (height_bins, layers_by_height) =
            bins(used.iter().map(|layer| reach(layer.heights, noise + layer.usable_hollows().abs())).collect());
        let (slope_bins, layers_by_slope) = bins(used.iter().map(|layer| reach(layer.slopes, noise)).collect());
        Self {
            layers: gpu_layers,
            layers_by_height,
            layers_by_slope,
            height_bins,
            slope_bins,
            water_color: albedo(layers.water_color),
            water_clarity: within(layers.water_clarity, 1e-6..=1e9),
            height_frame,
            layer_bits: u32::MAX >> (32 - used.len()),
            units_per_cell: pattern::units_per_cell(grid),
            hollows_level: Hollows::level(grid),
            roughness_channel: textures.packed.as_ref().map_or(0, |packed| packed.roughness_channel),
            shadow_uv: Vec4::ZERO,
            shadow_frame: Vec2::ONE,
            to_sun: Vec3::ZERO,
            sky_occlusion: 0.0,
        }
    }

    pub fn set_shadows(&mut self, settings: &TerrainShadows, map: &ShadowMap, to_sun: Vec3, anchor: IVec2) {
        let (scale, offset) = map.uv_from_sample(anchor);
        self.shadow_uv = Vec4::from((scale.as_vec2(), offset.as_vec2()));
        self.shadow_frame = map.frame;
        self.to_sun = to_sun;
        self.sky_occlusion = within(settings.sky_occlusion, 0.0..=1.0);
    }
}

/// The least and greatest value at which a band covers anything, if it is moved by up to `shift` fades.
fn reach(band: Band, shift: f32) -> Vec2 {
    let [start, end, steepness] = band.packed().to_array();
    let margin = (0.5 + shift) / steepness;
    vec2(start - margin, end + margin)
}

/// Cuts the values into bins, and gives each a bit for every layer that may lie there. So a pixel
/// tests only a few layers, however many there are.
///
/// Also returns the value at which the bins start, and how many there are for each unit above it.
/// The first and the last bin have no outer end.
fn bins(reaches: Vec<Vec2>) -> (Vec2, [UVec4; BINS / 4]) {
    let open_end = MAX_HEIGHT / 2.0;
    let ends = || reaches.iter().flat_map(Vec2::to_array).filter(|end| end.abs() < open_end);
    let first = ends().reduce(f32::min).unwrap_or(0.0);
    let last = ends().reduce(f32::max).unwrap_or(0.0);
    let per_unit = (BINS - 2) as f32 / (last - first).max(1e-3 * first.abs()).max(1e-6);
    let start = first - 1.0 / per_unit;

    // A little wider, for the GPU's rounding.
    let bin_of = |value: f32, slack: f32| (((value - start) * per_unit + slack) as usize).min(BINS - 1);
    let mut bins = [UVec4::ZERO; BINS / 4];
    for (layer, reach) in reaches.iter().enumerate().filter(|(_, reach)| reach.x < open_end) {
        for bin in bin_of(reach.x, -0.05)..=bin_of(reach.y, 0.05) {
            bins[bin / 4][bin % 4] |= 1 << layer;
        }
    }
    (vec2(start, per_unit), bins)
}
