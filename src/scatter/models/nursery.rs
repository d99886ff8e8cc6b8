//! The assets of generated plants.

use bevy::{
    platform::collections::HashMap,
    prelude::*,
    render::renderer::RenderAdapterInfo,
    tasks::{Task, futures::check_ready},
};

use super::{Lack, Part};
use crate::{
    background,
    maps::mips::tiling_sampler,
    scatter::{
        plants::{Fabric, FabricMaps, Plant},
        settings::AnyMaterial,
    },
};

/// Every plant shares these materials.
#[derive(Resource, Default)]
pub(super) struct Nursery {
    painting: HashMap<Fabric, Task<FabricMaps>>,
    materials: HashMap<Fabric, Handle<StandardMaterial>>,
}

impl Nursery {
    pub fn parts(world: &mut World, plant: Plant, seed: u32, is_simple: bool) -> Result<Vec<Part>, Lack> {
        let materials = world.resource_scope(|world, mut nursery: Mut<Self>| {
            plant.fabrics().iter().map(|&fabric| nursery.material(world, fabric)).collect::<Vec<_>>()
        });
        let materials: Vec<_> = materials.into_iter().collect::<Option<_>>().ok_or(Lack::Loading)?;
        let part = |(mesh, material)| Part {
            mesh: world.resource_mut::<Assets<Mesh>>().add(mesh),
            material: AnyMaterial::new(material),
            model_from_part: default(),
        };
        Ok(plant.meshes(seed, is_simple).into_iter().zip(materials).map(part).collect())
    }

    /// Nothing while its maps are being painted.
    fn material(&mut self, world: &mut World, fabric: Fabric) -> Option<Handle<StandardMaterial>> {
        if !self.materials.contains_key(&fabric) {
            let paint = || background::spawn(fabric.maps());
            let maps = check_ready(self.painting.entry(fabric).or_insert_with(paint))?;
            self.painting.remove(&fabric);
            let sampler = tiling_sampler(world.resource::<RenderAdapterInfo>());
            let material = maps.material(&mut world.resource_mut(), sampler);
            self.materials.insert(fabric, world.resource_mut::<Assets<StandardMaterial>>().add(material));
        }
        self.materials.get(&fabric).cloned()
    }
}
