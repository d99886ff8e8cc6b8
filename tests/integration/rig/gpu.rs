//! Reads what the GPU holds, and runs a test's own WGSL.

use std::ops::Range;

use bevy::{
    core_pipeline::prepass::ViewPrepassTextures,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::{binding_types::*, *},
        renderer::{RenderDevice, RenderQueue},
        sync_world::RenderEntity,
        texture::GpuImage,
    },
};

use super::Rig;

impl Rig {
    fn read(&mut self, bytes: u64, record: impl FnOnce(&mut CommandEncoder, &Buffer)) -> Vec<u8> {
        let device = self.world().resource::<RenderDevice>().clone();
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let staging = device.create_buffer(&BufferDescriptor {
            label: None,
            size: bytes.max(4),
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = device.create_command_encoder(&default());
        record(&mut encoder, &staging);
        self.world().resource::<RenderQueue>().submit([encoder.finish()]);
        staging.map_async(MapMode::Read, .., Result::unwrap);
        device.poll(PollType::wait_indefinitely()).unwrap();
        staging.get_mapped_range(..bytes.max(4))[..bytes as usize].to_vec()
    }

    /// The parts, one after the other.
    pub fn read_buffers(&mut self, parts: &[(Buffer, Range<u64>)]) -> Vec<u8> {
        self.read(parts.iter().map(|(_, bytes)| bytes.end - bytes.start).sum(), |encoder, staging| {
            parts.iter().fold(0, |at, (buffer, bytes)| {
                encoder.copy_buffer_to_buffer(buffer, bytes.start, staging, at, bytes.end - bytes.start);
                at + bytes.end - bytes.start
            });
        })
    }

    pub fn gpu_image(&mut self, image: &Handle<Image>) -> GpuImage {
        self.render_world().resource::<RenderAssets<GpuImage>>().get(image).unwrap().clone()
    }

    pub fn read_image(&mut self, image: &Handle<Image>) -> (UVec2, Vec<u8>) {
        let texture = self.gpu_image(image).texture;
        let row = texture.width() * texture.format().block_copy_size(None).unwrap();
        let padded = row.next_multiple_of(256);
        let bytes = self.read((padded * texture.height()).into(), |encoder, buffer| {
            let layout = TexelCopyBufferLayout { bytes_per_row: Some(padded), ..default() };
            encoder.copy_texture_to_buffer(
                texture.as_image_copy(),
                TexelCopyBufferInfo { buffer, layout },
                texture.size(),
            );
        });
        (
            uvec2(texture.width(), texture.height()),
            bytes.chunks(padded as usize).flat_map(|line| &line[..row as usize]).copied().collect(),
        )
    }

    pub fn prepass_textures(&mut self, camera: Entity) -> &ViewPrepassTextures {
        let view = self.get::<RenderEntity>(camera).id();
        self.render_world().get(view).unwrap()
    }

    /// Maps each value through `fn answer(value: vec4f) -> vec4f` in `source`, which may declare
    /// `texture` at binding 1.
    pub fn compute(
        &mut self,
        source: &str,
        texture: Option<(TextureView, TextureSampleType)>,
        values: &[Vec4],
    ) -> Vec<Vec4> {
        let entry = "@group(0) @binding(0) var<storage, read_write> values: array<vec4f>;
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { values[id.x] = answer(values[id.x]); }";
        let shader =
            self.add(Shader::from_wgsl(format!("{source}\n{entry}"), format!("test_{}.wgsl", fastrand::u64(..))));
        let kinds =
            [storage_buffer_sized(false, None)].into_iter().chain(texture.iter().map(|(_, kind)| texture_2d(*kind)));
        let entries: Vec<_> =
            (0..).zip(kinds).map(|(binding, kind)| kind.build(binding, ShaderStages::COMPUTE)).collect();
        let layout = BindGroupLayoutDescriptor::new("test", &entries);
        let descriptor = ComputePipelineDescriptor { layout: vec![layout.clone()], shader, ..default() };
        let id = self.render_world().resource::<PipelineCache>().queue_compute_pipeline(descriptor);
        self.until(|rig| rig.render_world().resource::<PipelineCache>().get_compute_pipeline(id).is_some());

        let device = self.world().resource::<RenderDevice>().clone();
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let buffer = device.create_buffer_with_data(&BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(values),
            usage,
        });
        let resources = [buffer.as_entire_binding()]
            .into_iter()
            .chain(texture.iter().map(|(view, _)| BindingResource::TextureView(view)));
        let bindings: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| BindGroupEntry { binding, resource }).collect();
        let cache = self.render_world().resource::<PipelineCache>();
        let (pipeline, bind_group) = (
            cache.get_compute_pipeline(id).unwrap().clone(),
            device.create_bind_group(None, &cache.get_bind_group_layout(&layout), &bindings),
        );
        let bytes = self.read(buffer.size(), |encoder, staging| {
            let mut pass = encoder.begin_compute_pass(&default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bind_group, &[]);
            pass.dispatch_workgroups(values.len() as u32, 1, 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&buffer, 0, staging, 0, None);
        });
        bytemuck::pod_collect_to_vec(&bytes)
    }

    /// `decode` is a WGSL expression of `texel`.
    fn read_texels(
        &mut self,
        imports: &str,
        decode: &str,
        texture: (TextureView, TextureSampleType),
        pixels: &[UVec2],
    ) -> Vec<Vec4> {
        let scalar = if texture.1 == TextureSampleType::Uint { "u32" } else { "f32" };
        let source = format!(
            "{imports}\n@group(0) @binding(1) var texture: texture_2d<{scalar}>;
            fn answer(pixel: vec4f) -> vec4f {{ let texel = textureLoad(texture, vec2u(pixel.xy), 0); return {decode}; }}"
        );
        let values: Vec<_> = pixels.iter().map(|pixel| pixel.as_vec2().extend(0.0).extend(0.0)).collect();
        self.compute(&source, Some(texture), &values)
    }

    /// The world points that a camera with a depth prepass has drawn.
    pub fn drawn_points(&mut self, camera: Entity, pixels: &[UVec2]) -> Vec<Vec3> {
        let view = self.prepass_textures(camera).depth_view().unwrap().clone();
        let depths = self.read_texels("", "texel", (view, TextureSampleType::Float { filterable: false }), pixels);
        let (lens, eye) = (self.get::<Camera>(camera), self.get::<GlobalTransform>(camera));
        let ndc = |pixel: &UVec2| lens.viewport_to_ndc(pixel.as_vec2() + 0.5).unwrap();
        pixels
            .iter()
            .zip(depths)
            .map(|(pixel, depth)| lens.ndc_to_world(eye, ndc(pixel).extend(depth.x)).unwrap())
            .collect()
    }

    pub fn prepass_normals(&mut self, camera: Entity, pixels: &[UVec2]) -> Vec<Vec3> {
        let view = self.prepass_textures(camera).normal_view().unwrap().clone();
        self.read_texels("", "texel * 2.0 - 1.0", (view, TextureSampleType::Float { filterable: false }), pixels)
            .iter()
            .map(|texel| texel.xyz())
            .collect()
    }

    /// In the last frame, which the other readers here would follow with frames of their own.
    pub fn motion_vector(&mut self, camera: Entity, pixel: UVec2) -> Vec2 {
        let view = self.prepass_textures(camera).motion_vectors_view().unwrap().clone();
        let device = self.world().resource::<RenderDevice>().wgpu_device().clone();
        let source = format!(
            "@group(0) @binding(0) var motion: texture_2d<f32>;
            @group(0) @binding(1) var<storage, read_write> found: vec2f;
            @compute @workgroup_size(1) fn main() {{ found = textureLoad(motion, vec2({}, {}), 0).xy; }}",
            pixel.x, pixel.y
        );
        let module = device
            .create_shader_module(ShaderModuleDescriptor { label: None, source: ShaderSource::Wgsl(source.into()) });
        let pipeline = device.create_compute_pipeline(&RawComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: default(),
            cache: None,
        });
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let found = device.create_buffer(&BufferDescriptor { label: None, size: 8, usage, mapped_at_creation: false });
        let entries = BindGroupEntries::sequential((&view, found.as_entire_binding()));
        let layout = pipeline.get_bind_group_layout(0);
        let bind_group =
            device.create_bind_group(&BindGroupDescriptor { label: None, layout: &layout, entries: &entries });
        bytemuck::pod_read_unaligned(&self.read(8, |encoder, staging| {
            let mut pass = encoder.begin_compute_pass(&default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bind_group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&found, 0, staging, 0, None);
        }))
    }

    pub fn deferred_normals(&mut self, camera: Entity, pixels: &[UVec2]) -> Vec<Vec3> {
        let view = self.prepass_textures(camera).deferred_view().unwrap().clone();
        let imports = "#import bevy_pbr::utils::octahedral_decode";
        // Bevy packs an octahedral normal into the low 24 bits.
        let decode = "vec4(octahedral_decode(vec2f(vec2(texel.a, texel.a >> 12u) & vec2(0xfffu)) / 4095.0), 0.0)";
        self.read_texels(imports, decode, (view, TextureSampleType::Uint), pixels)
            .iter()
            .map(|texel| texel.xyz())
            .collect()
    }
}
