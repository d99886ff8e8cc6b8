//! A low sun, a sky that also lights the ground, and haze.

use bevy::{
    asset::RenderAssetUsages,
    camera::Exposure,
    core_pipeline::tonemapping::Tonemapping,
    ecs::system::SystemParam,
    light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap, Skybox},
    math::DVec2,
    prelude::*,
    render::{
        render_resource::{Extent3d, TextureDimension, TextureFormat, TextureViewDescriptor, TextureViewDimension},
        renderer::RenderAdapterInfo,
    },
};
use bevy_relief::{
    noise::{NoiseFn, Perlin},
    prelude::*,
};

/// In the landscape of seed 0: a camera's position and target, and a meadow by the same lake.
pub const LAKE_VIEW: (Vec3, Vec3) = (vec3(-2300.0, 250.0, 2760.0), vec3(-200.0, 240.0, -600.0));
pub const MEADOW: DVec2 = DVec2::new(-1650.0, 2480.0);

const TO_SUN: Vec3 = vec3(-0.86, 0.31, -0.405);
/// In linear colour, as they show on screen before tonemapping.
const ZENITH: Vec3 = vec3(0.07, 0.2, 0.56);
const HORIZON: Vec3 = vec3(0.6, 0.7, 0.85);
const SUNLIGHT: Vec3 = vec3(1.0, 0.82, 0.6);

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
pub enum Quality {
    Low,
    High,
}

#[derive(SystemParam)]
pub struct Outdoors<'w, 's> {
    commands: Commands<'w, 's>,
    pub images: ResMut<'w, Assets<Image>>,
    adapter: Res<'w, RenderAdapterInfo>,
}

impl Outdoors<'_, '_> {
    /// Low on a software adapter.
    pub fn fitting_quality(&self) -> Quality {
        if self.adapter.device_type == wgpu::DeviceType::Cpu { Quality::Low } else { Quality::High }
    }

    /// A light whose shadows reach `reach` world units.
    pub fn sun(&mut self, quality: Quality, reach: f32) -> impl Bundle + use<> {
        let (num_cascades, size) = if quality == Quality::High { (4, 4096) } else { (2, 1024) };
        self.commands.insert_resource(DirectionalLightShadowMap { size });
        let nearest = reach / if quality == Quality::High { 100.0 } else { 10.0 };
        let cascades = CascadeShadowConfigBuilder {
            num_cascades,
            minimum_distance: nearest / 1e3,
            first_cascade_far_bound: nearest,
            maximum_distance: reach,
            ..default()
        };
        let light = DirectionalLight {
            color: LinearRgba::from_vec3(SUNLIGHT).into(),
            illuminance: 15_000.0,
            shadow_maps_enabled: true,
            shadow_normal_bias: 2.5,
            ..default()
        };
        (Name::new("Sun"), light, cascades.build(), Transform::default().looking_to(-TO_SUN, Vec3::Y))
    }

    /// For a camera that sees about `reach` world units through the haze.
    pub fn air(&mut self, quality: Quality, reach: f32) -> impl Bundle + use<> {
        self.sky(quality).air(reach)
    }

    pub fn sky(&mut self, quality: Quality) -> Sky {
        let clouds = Perlin::new(3);
        let sky =
            cubemap(if quality == Quality::High { 512 } else { 192 }, 1, |direction, _| sky(direction, Some(&clouds)));
        let [diffuse_map, specular_map] =
            [cubemap(8, 1, |direction, _| blurred(direction, 1.0)), cubemap(64, 7, blurred)]
                .map(|map| self.images.add(map));
        Sky { picture: self.images.add(sky), diffuse_map, specular_map, quality }
    }
}

/// It is slow to paint, so a scene that comes and goes keeps it.
#[derive(Clone)]
pub struct Sky {
    picture: Handle<Image>,
    diffuse_map: Handle<Image>,
    specular_map: Handle<Image>,
    quality: Quality,
}

impl Sky {
    pub fn air(self, reach: f32) -> impl Bundle {
        let Self { picture, diffuse_map, specular_map, quality } = self;
        let brightness = 1.0 / Exposure::default().exposure();
        let fog = DistanceFog {
            color: LinearRgba::from_vec3(HORIZON).into(),
            directional_light_color: Color::WHITE.with_alpha(0.03),
            directional_light_exponent: 8.0,
            falloff: FogFalloff::Atmospheric {
                extinction: vec3(0.2, 0.26, 0.36) / reach,
                inscattering: vec3(0.11, 0.18, 0.32) / reach,
            },
        };
        (
            Skybox { image: Some(picture), brightness, ..default() },
            EnvironmentMapLight { diffuse_map, specular_map, intensity: brightness, ..default() },
            AmbientLight { brightness: 0.0, ..default() },
            (fog, Tonemapping::TonyMcMapface),
            if quality == Quality::High { Msaa::Sample4 } else { Msaa::Off },
        )
    }
}

impl Quality {
    pub fn detail(self) -> TerrainDetail {
        match self {
            Self::High => {
                TerrainDetail::default().with_triangle_pixels(15.0).with_error_pixels(1.2).with_budget_mib(384)
            }
            _ => TerrainDetail::default().with_triangle_pixels(32.0).with_error_pixels(3.0),
        }
    }
}

fn sky(direction: Vec3, clouds: Option<&Perlin>) -> Vec3 {
    let (up, toward_sun) = (direction.y.max(0.0), direction.dot(TO_SUN).max(0.0));
    let glow = SUNLIGHT * (0.25 * toward_sun.powi(8) + 1.5 * toward_sun.powi(200));
    let clear = ZENITH.lerp(HORIZON, (-5.5 * up).exp()) + glow;
    let Some(clouds) = clouds else { return clear };
    let overhead = (direction.xz() / (up + 0.12) * vec2(0.5, 1.1)).as_dvec2();
    let thickness: f64 =
        [1.0, 2.1, 4.3, 8.9, 18.0].iter().map(|scale| clouds.get((overhead * scale + 7.3).to_array()) / scale).sum();
    let cover = (thickness as f32 - 0.1).clamp(0.0, 1.0).powi(2) * (8.0 * up).min(1.0);
    clear.lerp(vec3(0.95, 0.9, 0.86) + 0.5 * glow, cover)
        + SUNLIGHT * 30.0 * ((toward_sun - 0.9997) * 5e3).clamp(0.0, 1.0)
}

/// The clear sky, as a surface with this roughness reflects it.
fn blurred(direction: Vec3, roughness: f32) -> Vec3 {
    let average = vec3(0.06, 0.06, 0.04).lerp(vec3(0.26, 0.38, 0.66), direction.y * 0.5 + 0.5);
    sky(direction, None).lerp(average, roughness.sqrt())
}

/// `color` is given a direction, and the mip level as a part of the last.
fn cubemap(side: u32, levels: u32, color: impl Fn(Vec3, f32) -> Vec3) -> Image {
    let mut texels = Vec::new();
    for (face, level) in (0..6).flat_map(|face| (0..levels).map(move |level| (face, level))) {
        let side = side >> level;
        for index in 0..side * side {
            let Vec2 { x: u, y: v } = (uvec2(index % side, index / side).as_vec2() + 0.5) / side as f32 * 2.0 - 1.0;
            let faces = [
                vec3(1.0, -v, -u),
                vec3(-1.0, -v, u),
                vec3(u, 1.0, v),
                vec3(u, -1.0, -v),
                vec3(u, -v, 1.0),
                vec3(-u, -v, -1.0),
            ];
            // Cube maps are left-handed.
            let direction = faces[face].normalize() * vec3(1.0, 1.0, -1.0);
            let color = color(direction, level as f32 / (levels - 1).max(1) as f32).extend(1.0);
            texels.extend(color.to_array().into_iter().flat_map(|channel| half::f16::from_f32(channel).to_le_bytes()));
        }
    }
    let size = Extent3d { width: side, height: side, depth_or_array_layers: 6 };
    let mut image =
        Image::new_uninit(size, TextureDimension::D2, TextureFormat::Rgba16Float, RenderAssetUsages::default());
    image.texture_descriptor.mip_level_count = levels;
    image.texture_view_descriptor =
        Some(TextureViewDescriptor { dimension: Some(TextureViewDimension::Cube), ..default() });
    Image { data: Some(texels), ..image }
}
