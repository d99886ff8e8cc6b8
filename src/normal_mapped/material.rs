//! The material's settings.

use bevy::{math::Affine2, prelude::*, render::render_resource::AsBindGroup};

use super::{
    Lighting, MapProjection, NormalMappedDebugView, NormalSource, Parallax,
    bind::Bound,
    render::{GpuSettings, Variant},
};
use crate::{settings::builders, tangent::Green};

/// A lit material with normal, height and detail maps, for meshes with tangents or without.
///
/// Load its maps with a plain `assets.load`. It samples its own copies of them, which are linear,
/// repeating and mipmapped, and it is drawn once those are [ready](Self::is_ready). A map that
/// cannot be used is left out, with one error. At most six different images are used at once.
#[derive(Asset, AsBindGroup, Reflect, Clone, Debug)]
#[uniform(0, GpuSettings)]
#[bind_group_data(Variant)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub struct NormalMapped {
    /// Multiplies the colour map and the vertex colours.
    pub color: Color,
    /// Colour and alpha.
    #[dependency]
    pub color_map: Option<Handle<Image>>,

    /// Tangent-space normals, in three channels or two.
    #[dependency]
    pub normal_map: Option<Handle<Image>>,
    /// The convention of the normal map and the detail map.
    pub green: Green,
    /// Heights in the first channel; white is high.
    #[dependency]
    pub height_map: Option<Handle<Image>>,
    /// How tall white is when normals come from the height map, as a part of that map's width.
    #[reflect(@0.0..=0.5_f32)]
    pub height_scale: f32,
    /// Which map gives the normals, and how.
    pub source: NormalSource,
    /// Multiplies the slopes; 0 is flat.
    #[reflect(@0.0..=4.0_f32)]
    pub strength: f32,

    /// A second normal map, laid over the first.
    #[dependency]
    pub detail_map: Option<Handle<Image>>,
    /// How often the detail map repeats within one repeat of the others.
    #[reflect(@0.0..=64.0_f32)]
    pub detail_repeat: f32,
    /// Multiplies the detail map's slopes.
    #[reflect(@0.0..=4.0_f32)]
    pub detail_strength: f32,

    /// How the maps are laid on the mesh.
    pub projection: MapProjection,
    /// Scales, turns and moves the maps, in any projection.
    pub uv_transform: Affine2,
    /// Larger values narrow the blend between triplanar projections.
    #[reflect(@1.0..=64.0_f32)]
    pub triplanar_sharpness: f32,

    /// How the height map shifts the other maps.
    pub parallax: Parallax,
    /// How far white stands out, as a part of the height map's width.
    #[reflect(@0.0..=0.25_f32)]
    pub parallax_scale: f32,
    /// The most samples along a ray, for parallax occlusion.
    #[reflect(@1..=128_u32)]
    pub parallax_steps: u32,
    /// The world distance at which parallax has faded out. The fade starts at half of it.
    #[reflect(@0.0..=1000.0_f32)]
    pub parallax_distance: f32,

    /// How the surface answers to light.
    pub lighting: Lighting,
    /// Perceptual roughness; multiplies the map's green channel.
    #[reflect(@0.0..=1.0_f32)]
    pub roughness: f32,
    /// Multiplies the map's blue channel.
    #[reflect(@0.0..=1.0_f32)]
    pub metallic: f32,
    /// Roughness in green and metallic in blue, as in glTF. A grey roughness map works too.
    #[dependency]
    pub metallic_roughness_map: Option<Handle<Image>>,
    /// The strength of a non-metal's highlights; 0.5 reflects 4%.
    #[reflect(@0.0..=1.0_f32)]
    pub reflectance: f32,
    /// How much ambient light arrives, in the red channel.
    #[dependency]
    pub occlusion_map: Option<Handle<Image>>,
    /// The light that it gives off; multiplies the emissive map.
    pub emissive: LinearRgba,
    /// Where it gives off light.
    #[dependency]
    pub emissive_map: Option<Handle<Image>>,
    /// Widens highlights where the normals change fast, so that they do not sparkle.
    pub specular_antialiasing: bool,
    /// The strength of the Blinn-Phong highlight.
    #[reflect(@0.0..=4.0_f32)]
    pub specular: f32,
    /// The exponent of the Blinn-Phong highlight.
    #[reflect(@1.0..=1024.0_f32)]
    pub shininess: f32,

    /// What the colour's alpha does.
    pub alpha_mode: AlphaMode,
    /// Whether back faces are drawn. An entity with a mirroring scale shows its outside either way.
    pub double_sided: bool,
    /// Shows a value of the shader in place of the lit colour.
    pub debug_view: NormalMappedDebugView,

    // Whichever maps are in use, in the order that `bound` gives.
    #[reflect(ignore, clone)]
    #[texture(1)]
    #[sampler(2)]
    pub(super) slot_0: Option<Handle<Image>>,
    #[reflect(ignore, clone)]
    #[texture(3)]
    #[sampler(4)]
    pub(super) slot_1: Option<Handle<Image>>,
    #[reflect(ignore, clone)]
    #[texture(5)]
    #[sampler(6)]
    pub(super) slot_2: Option<Handle<Image>>,
    #[reflect(ignore, clone)]
    #[texture(7)]
    #[sampler(8)]
    pub(super) slot_3: Option<Handle<Image>>,
    #[reflect(ignore, clone)]
    #[texture(9)]
    #[sampler(10)]
    pub(super) slot_4: Option<Handle<Image>>,
    #[reflect(ignore, clone)]
    #[texture(11)]
    #[sampler(12)]
    pub(super) slot_5: Option<Handle<Image>>,
    #[reflect(ignore, clone)]
    pub(super) bound: Bound,
}

impl Default for NormalMapped {
    fn default() -> Self {
        Self {
            color: Color::WHITE,
            color_map: None,
            normal_map: None,
            green: default(),
            height_map: None,
            height_scale: 3.0 / 256.0,
            source: default(),
            strength: 1.0,
            detail_map: None,
            detail_repeat: 8.0,
            detail_strength: 1.0,
            projection: default(),
            uv_transform: Affine2::IDENTITY,
            triplanar_sharpness: 6.0,
            parallax: default(),
            parallax_scale: 0.03,
            parallax_steps: 24,
            parallax_distance: 40.0,
            lighting: default(),
            roughness: 0.5,
            metallic: 0.0,
            metallic_roughness_map: None,
            reflectance: 0.5,
            occlusion_map: None,
            emissive: LinearRgba::BLACK,
            emissive_map: None,
            specular_antialiasing: false,
            specular: 0.25,
            shininess: 32.0,
            alpha_mode: AlphaMode::Opaque,
            double_sided: false,
            debug_view: default(),
            slot_0: None,
            slot_1: None,
            slot_2: None,
            slot_3: None,
            slot_4: None,
            slot_5: None,
            bound: default(),
        }
    }
}

impl NormalMapped {
    /// White, with this normal map.
    pub fn from_normal_map(normal_map: Handle<Image>) -> Self {
        Self::default().with_normal_map(normal_map)
    }

    /// White, with normals worked out from this height map.
    pub fn from_height(height_map: Handle<Image>) -> Self {
        Self::default().with_height_map(height_map).with_source(NormalSource::CentralDifferences)
    }

    /// Whether each of its maps has been prepared, or found unusable.
    pub fn is_ready(&self) -> bool {
        self.bound.serves(self)
    }

    /// Repeats the maps this often along u and v.
    #[must_use]
    pub fn with_repeat(self, repeat: Vec2) -> Self {
        self.with_uv_transform(Affine2::from_scale(repeat))
    }

    builders! {
        with_color => color: Color,
        with_color_map => color_map: Handle<Image>,
        with_normal_map => normal_map: Handle<Image>,
        with_green => green: Green,
        with_height_map => height_map: Handle<Image>,
        with_height_scale => height_scale: f32,
        with_source => source: NormalSource,
        with_strength => strength: f32,
        with_detail_map => detail_map: Handle<Image>,
        with_detail_repeat => detail_repeat: f32,
        with_detail_strength => detail_strength: f32,
        with_projection => projection: MapProjection,
        with_uv_transform => uv_transform: Affine2,
        with_triplanar_sharpness => triplanar_sharpness: f32,
        with_parallax => parallax: Parallax,
        with_parallax_scale => parallax_scale: f32,
        with_parallax_steps => parallax_steps: u32,
        with_parallax_distance => parallax_distance: f32,
        with_lighting => lighting: Lighting,
        with_roughness => roughness: f32,
        with_metallic => metallic: f32,
        with_metallic_roughness_map => metallic_roughness_map: Handle<Image>,
        with_reflectance => reflectance: f32,
        with_occlusion_map => occlusion_map: Handle<Image>,
        with_emissive => emissive: LinearRgba,
        with_emissive_map => emissive_map: Handle<Image>,
        with_specular_antialiasing => specular_antialiasing: bool,
        with_specular => specular: f32,
        with_shininess => shininess: f32,
        with_alpha_mode => alpha_mode: AlphaMode,
        with_double_sided => double_sided: bool,
        with_debug_view => debug_view: NormalMappedDebugView,
    }
}
