//! The water's material. `water.wgsl` describes the uniform's fields.

use bevy::{
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, ShaderType, SpecializedMeshPipelineError},
    shader::ShaderRef,
};

use crate::{
    settings::within,
    tangent::shading,
    water::{WaterClock, WaterLook, body::Body, look::usable_color, waves::waves_of},
};

const SHADER: &str = "embedded://bevy_relief/water/render/water.wgsl";
/// The most cameras that can be under one body of water.
const MAX_DIVERS: usize = 4;

#[derive(Asset, AsBindGroup, TypePath, Clone, PartialEq)]
#[bind_group_data(Kind)]
pub(super) struct WaterMaterial {
    #[uniform(0)]
    pub water: GpuWater,
    #[texture(1, sample_type = "u_int")]
    pub atlas: Handle<Image>,
    #[texture(2)]
    #[sampler(3)]
    pub mask: Option<Handle<Image>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    is_river: bool,
    is_lake: bool,
}

impl From<&WaterMaterial> for Kind {
    fn from(material: &WaterMaterial) -> Self {
        Self { is_river: material.water.is_river != 0, is_lake: material.mask.is_some() }
    }
}

impl Material for WaterMaterial {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::Blend
    }

    /// Before other transparent things, most of which are above it. Rivers come after what they run into.
    fn depth_bias(&self) -> f32 {
        if self.water.is_river != 0 { -1e8 } else { -1e9 }
    }

    fn enable_prepass() -> bool {
        false
    }

    fn enable_shadows() -> bool {
        false
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        key: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        descriptor.primitive.cull_mode = None;
        shading::define(descriptor, [("RIVER", key.bind_group_data.is_river), ("LAKE", key.bind_group_data.is_lake)]);
        // Both stages are one module, which must compile for each.
        descriptor.vertex.shader_defs =
            descriptor.fragment.iter().flat_map(|fragment| fragment.shader_defs.clone()).collect();
        Ok(())
    }
}

#[derive(ShaderType, Clone, Default, PartialEq)]
pub(super) struct GpuWater {
    waves: [Vec4; 4],
    divers: [Vec4; MAX_DIVERS],
    bounds: Vec4,
    mask_u: Vec3,
    level: f32,
    mask_v: Vec3,
    clarity: f32,
    color: Vec3,
    ripples: f32,
    shallow_color: Vec3,
    foam: f32,
    sky_color: Vec3,
    is_river: u32,
    clock: Vec2,
}

/// World x and z.
pub(super) fn bounds_of(body: &Body) -> Rect {
    match body {
        Body::Sea { .. } => Rect::from_center_half_size(Vec2::ZERO, Vec2::splat(1e9)),
        Body::Lake(basin) => basin.bounds(),
        Body::River(river) => river.bounds(),
    }
}

impl GpuWater {
    /// Each diver is a camera's position, and how far under the surface that is.
    pub fn new(body: &Body, look: &WaterLook, clock: &WaterClock, mut divers: impl Iterator<Item = Vec4>) -> Self {
        let Rect { min, max } = bounds_of(body);
        let mut water = Self {
            waves: waves_of(look),
            divers: std::array::from_fn(|_| divers.next().unwrap_or_default()),
            bounds: (min, max).into(),
            clarity: look.usable_clarity(),
            color: usable_color(look.color),
            ripples: within(look.ripples, 0.0..=1.0),
            shallow_color: usable_color(look.shallow_color),
            foam: within(look.foam, 0.0..=2.0),
            sky_color: usable_color(look.sky_color),
            clock: clock.rate_and_offset(),
            ..default()
        };
        match body {
            &Body::Sea { level } => water.level = level,
            Body::Lake(basin) => {
                let rows = Mat3::from(basin.mask_from_world).transpose();
                water.mask_u = (rows.x_axis + 0.5 * Vec3::Z) / basin.size.x as f32;
                water.mask_v = (rows.y_axis + 0.5 * Vec3::Z) / basin.size.y as f32;
                water.level = basin.level;
            }
            Body::River(_) => water.is_river = 1,
        }
        water
    }
}
