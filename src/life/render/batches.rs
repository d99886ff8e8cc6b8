//! The kernels that have one rule compiled in, and their dropping.
//!
//! Bevy's cache never forgets a pipeline, but it does drop one whose shader is replaced. So each kernel has a
//! slot with a shader of its own, and a slot that is no longer needed gets an empty shader until it is.

use bevy::{asset::uuid::Uuid, prelude::*, render::render_resource::*, shader::ShaderDefVal};

/// Kept although no board runs their rules, for a game that switches back and forth.
const SPARE_KERNELS: usize = 3;
const EMPTY: &str = "@compute @workgroup_size(1) fn step_bits() {}";

pub(super) struct Batches {
    shader: Handle<Shader>,
    /// Its contents, once they have loaded.
    source: Option<Shader>,
    layout: BindGroupLayoutDescriptor,
    /// The latest used is last.
    slots: Vec<Slot>,
}

struct Slot {
    shader: Handle<Shader>,
    pipeline: CachedComputePipelineId,
    /// Nothing while it is empty.
    defines: Option<Vec<ShaderDefVal>>,
    is_outdated: bool,
    /// So that a reloaded shader with an error stops nothing.
    last_good: Option<ComputePipeline>,
}

impl Batches {
    pub fn new(shader: Handle<Shader>, layout: BindGroupLayoutDescriptor) -> Self {
        Self { shader, source: None, layout, slots: Vec::new() }
    }

    /// Takes in the shader when it has loaded, and again when it is reloaded.
    pub fn follow_source(&mut self, shaders: &Assets<Shader>) {
        let Some(latest) = shaders.get(&self.shader) else { return };
        if self.source.as_ref().is_none_or(|known| known.source.as_str() != latest.source.as_str()) {
            self.source = Some(latest.clone());
            self.slots.iter_mut().for_each(|slot| slot.is_outdated = true);
        }
    }

    /// Nothing while it compiles.
    pub fn pipeline(&mut self, cache: &mut PipelineCache, defines: Vec<ShaderDefVal>) -> Option<ComputePipeline> {
        let source = self.source.as_ref()?;
        let own = self.slots.iter().position(|slot| slot.defines.as_ref() == Some(&defines));
        let mut slot = match own.or_else(|| self.slots.iter().position(|slot| slot.defines.is_none())) {
            Some(index) => self.slots.remove(index),
            None => self.new_slot(cache),
        };
        if own.is_none() || slot.is_outdated {
            cache.set_shader(slot.shader.id(), Shader { shader_defs: defines.clone(), ..source.clone() });
            slot.defines = Some(defines);
            slot.is_outdated = false;
        }
        slot.last_good = cache.get_compute_pipeline(slot.pipeline).cloned().or(slot.last_good);
        self.slots.push_mut(slot).last_good.clone()
    }

    fn new_slot(&self, cache: &PipelineCache) -> Slot {
        const FIRST_ID: u128 = 0x6c1f_e3b4_8a52_4d07_9b6e_51c0_0000_0000;
        let shader: Handle<Shader> = Uuid::from_u128(FIRST_ID + self.slots.len() as u128).into();
        let pipeline = cache.queue_compute_pipeline(ComputePipelineDescriptor {
            label: Some("step_batch".into()),
            layout: vec![self.layout.clone()],
            shader: shader.clone(),
            entry_point: Some("step_bits".into()),
            ..default()
        });
        Slot { shader, pipeline, defines: None, is_outdated: false, last_good: None }
    }

    pub fn has_spares(&self) -> bool {
        self.slots.iter().filter(|slot| slot.defines.is_some()).count() > SPARE_KERNELS
    }

    pub fn drop_unused(&mut self, cache: &mut PipelineCache, in_use: &[Vec<ShaderDefVal>]) {
        let is_unused = |slot: &&mut Slot| slot.defines.as_ref().is_some_and(|defines| !in_use.contains(defines));
        for slot in self.slots.iter_mut().rev().filter(is_unused).skip(SPARE_KERNELS) {
            cache.set_shader(slot.shader.id(), Shader::from_wgsl(EMPTY, "life_empty_slot"));
            slot.defines = None;
            slot.last_good = None;
        }
    }
}
