//! Draws a batch's instances where Bevy would draw its entity.
//!
//! Bevy chooses a draw function by the material, which may be the game's and serve its other meshes too. So each
//! of Bevy's is wrapped in one that passes on everything but batches.

use std::ops::Range;

use bevy::{
    core_pipeline::{
        core_3d::{AlphaMask3d, Opaque3d, Transparent3d},
        deferred::{AlphaMask3dDeferred, Opaque3dDeferred},
        prepass::{AlphaMask3dPrepass, Opaque3dPrepass},
    },
    ecs::{
        entity::EntityHashSet,
        system::{ReadOnlySystemParam, SystemParamItem, lifetimeless::SRes},
    },
    pbr::*,
    platform::collections::HashMap,
    prelude::*,
    render::{
        RenderApp,
        mesh::{RenderMesh, RenderMeshBufferInfo, allocator::MeshAllocator},
        render_asset::RenderAssets,
        render_phase::*,
        render_resource::{BindGroup, Buffer},
    },
};

/// This frame's.
#[derive(Resource, Default)]
pub(super) struct Draws {
    /// In the main world.
    pub batches: EntityHashSet,
    /// By the view's entity, and the batch's.
    pub lists: HashMap<(Entity, Entity), Vec<(BindGroup, Copies)>>,
}

/// How often a batch's mesh is drawn.
pub(super) enum Copies {
    Known(Range<u32>),
    /// The buffer begins with the arguments.
    Indirect(Buffer),
}

impl Draws {
    pub fn add(&mut self, view: Entity, batch: Entity, instances: BindGroup, copies: Copies) {
        self.lists.entry((view, batch)).or_default().push((instances, copies));
    }
}

type Lit = (
    SetItemPipeline,
    SetMeshViewBindGroup<0>,
    SetMeshViewBindingArrayBindGroup<1>,
    SetMaterialBindGroup<3>,
    DrawInstances,
);
type Early<SetMaterial> =
    (SetItemPipeline, SetPrepassViewBindGroup<0>, SetPrepassViewEmptyBindGroup<1>, SetMaterial, DrawInstances);
type Prepass = Early<SetMaterialBindGroup<3>>;
type DepthOnly = Early<SetPrepassEmptyMaterialBindGroup<3>>;

pub(super) fn install(app: &mut App) {
    let world = app.sub_app_mut(RenderApp).world_mut();
    world.init_resource::<Draws>();
    wrap::<Opaque3d, DrawMaterial, Lit>(world);
    wrap::<AlphaMask3d, DrawMaterial, Lit>(world);
    wrap::<Transmissive3d, DrawMaterial, Lit>(world);
    wrap::<Transparent3d, DrawMaterial, Lit>(world);
    wrap::<Shadow, DrawPrepass, Prepass>(world);
    wrap::<Shadow, DrawDepthOnlyPrepass, DepthOnly>(world);
    wrap::<Opaque3dPrepass, DrawPrepass, Prepass>(world);
    wrap::<Opaque3dPrepass, DrawDepthOnlyPrepass, DepthOnly>(world);
    wrap::<AlphaMask3dPrepass, DrawPrepass, Prepass>(world);
    wrap::<Opaque3dDeferred, DrawPrepass, Prepass>(world);
    wrap::<AlphaMask3dDeferred, DrawPrepass, Prepass>(world);
}

fn wrap<P: PhaseItem, Bevys: 'static, Ours>(world: &mut World)
where
    Ours: RenderCommand<P, Param: ReadOnlySystemParam> + Send + Sync + 'static,
{
    let ours = Box::new(RenderCommandState::<P, Ours>::new(world));
    let Some(functions) = world.get_resource::<DrawFunctions<P>>() else { return };
    let mut functions = functions.write();
    let Some(index) = functions.get_id::<Bevys>().map(|id| id.0 as usize) else { return };
    let bevys = functions.draw_functions.remove(index);
    functions.draw_functions.insert(index, Box::new(Either { bevys, ours }));
}

struct Either<P: PhaseItem> {
    bevys: Box<dyn Draw<P>>,
    ours: Box<dyn Draw<P>>,
}

impl<P: PhaseItem> Draw<P> for Either<P> {
    fn prepare(&mut self, world: &World) {
        self.bevys.prepare(world);
        self.ours.prepare(world);
    }

    fn draw<'w>(
        &mut self,
        world: &'w World,
        pass: &mut TrackedRenderPass<'w>,
        view: Entity,
        item: &P,
    ) -> Result<(), DrawError> {
        let batch = item.main_entity().id();
        match world.get_resource::<Draws>().filter(|draws| draws.batches.contains(&batch)) {
            None => self.bevys.draw(world, pass, view, item),
            Some(draws) if draws.lists.contains_key(&(view, batch)) => self.ours.draw(world, pass, view, item),
            Some(_) => Ok(()),
        }
    }
}

struct DrawInstances;

impl<P: PhaseItem> RenderCommand<P> for DrawInstances {
    type Param = (SRes<Draws>, SRes<RenderMeshInstances>, SRes<RenderAssets<RenderMesh>>, SRes<MeshAllocator>);
    type ViewQuery = Entity;
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        view: Entity,
        _: Option<()>,
        (draws, entities, meshes, allocator): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let (draws, allocator) = (draws.into_inner(), allocator.into_inner());
        let mut draw = || {
            let mesh = entities.mesh_asset_id(item.main_entity())?;
            let vertices = allocator.mesh_vertex_slice(&mesh)?;
            pass.set_vertex_buffer(0, vertices.buffer.slice(..));
            let mut index_range = None;
            if let RenderMeshBufferInfo::Indexed { count, index_format } = meshes.get(mesh)?.buffer_info {
                let indices = allocator.mesh_index_slice(&mesh)?;
                pass.set_index_buffer(indices.buffer.slice(..), index_format);
                index_range = Some(indices.range.start..indices.range.start + count);
            }
            for (instances, copies) in draws.lists.get(&(view, item.main_entity().id()))? {
                pass.set_bind_group(2, instances, &[]);
                match (copies, index_range.clone()) {
                    (Copies::Known(copies), Some(indices)) => {
                        pass.draw_indexed(indices, vertices.range.start as i32, copies.clone())
                    }
                    (Copies::Known(copies), None) => pass.draw(vertices.range.clone(), copies.clone()),
                    (Copies::Indirect(arguments), _) => pass.draw_indexed_indirect(arguments, 0),
                }
            }
            Some(RenderCommandResult::Success)
        };
        draw().unwrap_or(RenderCommandResult::Skip)
    }
}
