//! The pool of entities that draw a terrain's patches.

use bevy::{
    asset::RenderAssetUsages,
    camera::{primitives::Aabb, visibility::NoAutoAabb},
    mesh::{Indices, MeshTag, MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues},
    pbr::PreviousGlobalTransform,
    picking::Pickable,
    platform::collections::HashMap,
    prelude::*,
};

use super::{cut::GpuPatch, motion::Jump};
use crate::terrain::{
    atlas::{PATCH_BYTES, PATCH_INDICES, PATCH_VERTICES, Slot},
    lod::Node,
};

/// Marks a pooled child of a [`Terrain`](crate::terrain::Terrain) that draws one square of it.
///
/// Its mesh exists only on the GPU. Spare patches are hidden. Leave patches out of saved scenes.
#[derive(Component, Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TerrainPatch;

/// What a patch entity must know to be culled and shaded.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Appearance {
    pub slot: Slot,
    /// In the patches' shared space.
    pub bounds: Aabb,
}

pub(super) struct Patch {
    entity: Entity,
    pub mesh: Handle<Mesh>,
    /// What its mesh was last cut for.
    pub last_job: Option<GpuPatch>,
    appearance: Option<Appearance>,
}

#[derive(Default)]
pub(super) struct Pool {
    shown: HashMap<Node, Patch>,
    spare: Vec<Patch>,
    /// As the GPU last counted them.
    triangles: HashMap<AssetId<Mesh>, u32>,
    shown_triangles: Option<u32>,
    /// All patches share one transform, so that shared vertices come out bit for bit the same.
    transform: Transform,
    global: GlobalTransform,
}

impl Pool {
    pub fn bytes(&self) -> u64 {
        self.entities().count() as u64 * PATCH_BYTES
    }

    pub fn get_mut(&mut self, node: Node) -> Option<&mut Patch> {
        self.shown.get_mut(&node)
    }

    pub fn shown_meshes(&self) -> Vec<(Node, AssetId<Mesh>)> {
        self.shown.iter().map(|(&node, patch)| (node, patch.mesh.id())).collect()
    }

    pub fn note_triangles(&mut self, counts: Vec<(AssetId<Mesh>, u32)>) {
        self.triangles.extend(counts);
        self.shown_triangles = None;
    }

    /// The patches in use, and their triangles.
    pub fn shown_counts(&mut self) -> (u32, u32) {
        let sum = || self.shown.values().filter_map(|patch| self.triangles.get(&patch.mesh.id())).sum();
        (self.shown.len() as u32, *self.shown_triangles.get_or_insert_with(sum))
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.shown.values().chain(&self.spare).map(|patch| patch.entity)
    }

    pub fn despawn(&self, commands: &mut Commands) {
        self.entities().for_each(|entity| commands.entity(entity).try_despawn());
    }

    /// Puts the patches' space at `transform` within the terrain. If that is new, motion vectors count from `previous`.
    pub fn place(
        &mut self,
        commands: &mut Commands,
        terrain: &GlobalTransform,
        transform: Transform,
        previous: GlobalTransform,
    ) -> Option<Jump> {
        // Transforms have been propagated already, so this does the same sum by hand.
        self.global = terrain.mul_transform(transform);
        if std::mem::replace(&mut self.transform, transform) == transform {
            return None;
        }
        for entity in self.entities() {
            commands.entity(entity).try_insert((PreviousGlobalTransform(previous.affine()), transform, self.global));
        }
        Some(Jump { patches: self.entities().collect(), previous: previous.affine() })
    }

    /// Shows exactly the `wanted` patches, and keeps at most `max_patches` in all.
    pub fn show(
        &mut self,
        commands: &mut Commands,
        meshes: &mut Assets<Mesh>,
        terrain: Entity,
        wanted: &HashMap<Node, Appearance>,
        max_patches: usize,
    ) {
        self.release(|node| !wanted.contains_key(&node));
        for (&node, &appearance) in wanted {
            let patch = self.shown.entry(node).or_insert_with(|| {
                self.spare.pop().unwrap_or_else(|| {
                    let mesh = meshes.add(blank_mesh());
                    let placed = (ChildOf(terrain), self.transform, self.global);
                    let patch =
                        (TerrainPatch, Mesh3d(mesh.clone()), NoAutoAabb, Pickable::IGNORE, appearance.components());
                    Patch {
                        entity: commands.spawn((patch, placed)).id(),
                        mesh,
                        last_job: None,
                        appearance: Some(appearance),
                    }
                })
            });
            if patch.appearance.replace(appearance) != Some(appearance) {
                commands.entity(patch.entity).try_insert(appearance.components());
            }
        }
        let room = max_patches.saturating_sub(self.shown.len()).min(self.spare.len());
        for patch in self.spare.drain(room..) {
            commands.entity(patch.entity).try_despawn();
            self.triangles.remove(&patch.mesh.id());
        }
        self.hide_spares(commands);
    }

    pub fn hide(&mut self, commands: &mut Commands) {
        self.release(|_| true);
        self.hide_spares(commands);
    }

    fn release(&mut self, is_unwanted: impl Fn(Node) -> bool) {
        let unwanted = self.shown.extract_if(|&node, _| is_unwanted(node));
        self.spare.extend(unwanted.map(|(_, patch)| Patch { last_job: None, ..patch }));
        self.shown_triangles = None;
    }

    fn hide_spares(&mut self, commands: &mut Commands) {
        for patch in &mut self.spare {
            if patch.appearance.take().is_some() {
                commands.entity(patch.entity).try_insert(Visibility::Hidden);
            }
        }
    }
}

impl Appearance {
    fn components(self) -> impl Bundle {
        (Visibility::Inherited, self.bounds, MeshTag(self.slot.0))
    }
}

/// Reserves room in Bevy's mesh buffers, in the layout that `subdivide.wgsl` writes.
///
/// A pipeline takes each attribute's format from the mesh, so any material reads the packed ones as floats.
fn blank_mesh() -> Mesh {
    let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![[0.0; 3]; PATCH_VERTICES])
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![[0.0; 2]; PATCH_VERTICES])
        .with_inserted_indices(Indices::U16(vec![0; PATCH_INDICES]));
    let packed = [
        (Mesh::ATTRIBUTE_NORMAL, VertexAttributeValues::Snorm16x4(vec![[0; 4]; PATCH_VERTICES])),
        (Mesh::ATTRIBUTE_UV_1, VertexAttributeValues::Float16x2(vec![default(); PATCH_VERTICES])),
        (Mesh::ATTRIBUTE_TANGENT, VertexAttributeValues::Snorm16x4(vec![[0; 4]; PATCH_VERTICES])),
    ];
    for (attribute, values) in packed {
        mesh.insert_attribute(MeshVertexAttribute { format: (&values).into(), ..attribute }, values);
    }
    mesh
}
