//! The pool of entities that draw a terrain's patches.

use bevy::{
    asset::RenderAssetUsages,
    camera::{primitives::Aabb, visibility::NoAutoAabb},
    mesh::{Indices, MeshTag, PrimitiveTopology},
    pbr::PreviousGlobalTransform,
    picking::Pickable,
    platform::collections::{HashMap, HashSet},
    prelude::*,
};

use super::atlas::Slot;
use crate::terrain::{
    lod::{Node, PATCH_CELLS},
    render::VERTEX_BYTES,
};

const VERTICES: usize = (PATCH_CELLS as usize + 1).pow(2);
const INDICES: usize = 6 * (PATCH_CELLS as usize).pow(2);
pub(super) const PATCH_BYTES: u64 = VERTICES as u64 * VERTEX_BYTES + INDICES as u64 * 2;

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

struct Patch {
    entity: Entity,
    mesh: Handle<Mesh>,
    appearance: Option<Appearance>,
}

#[derive(Default)]
pub(super) struct Pool {
    shown: HashMap<Node, Patch>,
    spare: Vec<Patch>,
    /// All patches share one transform, so that shared vertices come out bit for bit the same.
    transform: Transform,
    global: GlobalTransform,
    /// The terrain's own transform a frame ago.
    previous_terrain: Option<GlobalTransform>,
}

impl Pool {
    pub fn bytes(&self) -> u64 {
        self.entities().count() as u64 * PATCH_BYTES
    }

    pub fn mesh(&self, node: Node) -> Option<AssetId<Mesh>> {
        self.shown.get(&node).map(|patch| patch.mesh.id())
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.shown.values().chain(&self.spare).map(|patch| patch.entity)
    }

    pub fn despawn(&self, commands: &mut Commands) {
        self.entities().for_each(|entity| commands.entity(entity).try_despawn());
    }

    /// Puts the origin of the patches' space at `translation` within the terrain.
    pub fn place(&mut self, commands: &mut Commands, terrain: &GlobalTransform, translation: Vec3) {
        let transform = Transform::from_translation(translation);
        // Transforms have been propagated already, so this does the same sum by hand.
        self.global = terrain.mul_transform(transform);
        let previous_terrain = self.previous_terrain.replace(*terrain).unwrap_or(*terrain);
        if std::mem::replace(&mut self.transform, transform) == transform {
            return;
        }
        // The vertices jump the other way, so motion vectors must not see this move.
        let previous = PreviousGlobalTransform(previous_terrain.mul_transform(transform).affine());
        for entity in self.entities() {
            commands.entity(entity).try_insert((previous.clone(), transform, self.global));
        }
    }

    /// Shows exactly these patches.
    pub fn show(
        &mut self,
        commands: &mut Commands,
        meshes: &mut Assets<Mesh>,
        terrain: Entity,
        patches: &[(Node, Appearance)],
    ) {
        let wanted: HashSet<_> = patches.iter().map(|(node, _)| node).collect();
        self.spare.extend(self.shown.extract_if(|node, _| !wanted.contains(node)).map(|(_, patch)| patch));
        for &(node, appearance) in patches {
            let patch = self.shown.entry(node).or_insert_with(|| {
                self.spare.pop().unwrap_or_else(|| {
                    let mesh = meshes.add(blank_mesh());
                    let placed = (ChildOf(terrain), self.transform, self.global);
                    let patch = (TerrainPatch, Mesh3d(mesh.clone()), NoAutoAabb, Pickable::IGNORE);
                    Patch { entity: commands.spawn((patch, placed)).id(), mesh, appearance: None }
                })
            });
            if patch.appearance.replace(appearance) != Some(appearance) {
                let shown = (Visibility::Inherited, appearance.bounds, MeshTag(appearance.slot.0));
                commands.entity(patch.entity).try_insert(shown);
            }
        }
        for patch in &mut self.spare {
            if patch.appearance.take().is_some() {
                commands.entity(patch.entity).try_insert(Visibility::Hidden);
            }
        }
    }
}

/// Reserves room in Bevy's mesh buffers, in the layout that `subdivide.wgsl` writes.
fn blank_mesh() -> Mesh {
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![[0.0; 3]; VERTICES])
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![[0.0; 3]; VERTICES])
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![[0.0; 2]; VERTICES])
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_1, vec![[0.0; 2]; VERTICES])
        .with_inserted_attribute(Mesh::ATTRIBUTE_TANGENT, vec![[0.0; 4]; VERTICES])
        .with_inserted_indices(Indices::U16(vec![0; INDICES]))
}
