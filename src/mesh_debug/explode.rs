//! Gives an exploded entity a mesh of loose triangles, which a compute pass then moves.

use bevy::{
    camera::visibility::NoFrustumCulling,
    mesh::{Indices, PrimitiveTopology, VertexAttributeValues},
    platform::collections::HashSet,
    prelude::*,
};

use super::{MeshDebugState, MeshExplode, affected};
use crate::settings::within;

/// The loose copy must fit a storage binding.
const MAX_COPY_BYTES: u64 = 96 << 20;

#[derive(Component)]
pub(super) struct Exploded {
    pub source: Handle<Mesh>,
    /// Each triangle of the source, then the same turned over. Nothing if none could be made.
    pub copy: Option<Handle<Mesh>>,
    pub distance: f32,
    was_culled: bool,
}

pub(super) fn swap_meshes(
    mut commands: Commands,
    roots: Query<(Entity, &MeshExplode)>,
    children: Query<&Children>,
    mut users: Query<(&mut Mesh3d, Has<NoFrustumCulling>)>,
    mut exploded: Query<(Entity, &mut Exploded)>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut events: MessageReader<AssetEvent<Mesh>>,
    state: Res<State<MeshDebugState>>,
) {
    let events: Vec<_> = events.read().collect();
    let wanted = if *state.get() == MeshDebugState::Off { Vec::new() } else { affected(&roots, &children) };
    let still_wanted: HashSet<_> = wanted.iter().map(|&(entity, _)| entity).collect();
    let mut restored = HashSet::new();
    for (entity, old) in &exploded {
        let worn = users
            .get_mut(entity)
            .ok()
            .map(|(worn, _)| worn)
            .filter(|worn| worn.0 == *old.copy.as_ref().unwrap_or(&old.source));
        if worn.is_some()
            && still_wanted.contains(&entity)
            && !events.iter().any(|event| event.is_modified(&old.source))
        {
            continue;
        }
        // A mesh that the game has put there since is left alone.
        if let Some(mut worn) = worn {
            worn.0 = old.source.clone();
        }
        commands.entity(entity).try_remove::<Exploded>();
        if old.was_culled {
            commands.entity(entity).try_remove::<NoFrustumCulling>();
        }
        restored.insert(entity);
    }

    for (entity, settings) in wanted {
        let distance = within(settings.distance, -1e9..=1e9);
        let old = exploded.get_mut(entity).ok().map(|(_, old)| old);
        let was_culled = old.as_ref().map(|old| old.was_culled);
        if let Some(mut old) = old.filter(|_| !restored.contains(&entity)) {
            old.distance = if *state.get() == MeshDebugState::Running { distance } else { old.distance };
            continue;
        }
        let Ok((mut worn, never_culled)) = users.get_mut(entity) else { continue };
        let Some(source) = meshes.get(&worn.0) else { continue };
        let copy = loose_triangles(source).inspect_err(|cause| warn_once!("{entity} cannot be exploded: {cause}")).ok();
        let (source, copy) = (worn.0.clone(), copy.map(|copy| meshes.add(copy)));
        if let Some(copy) = &copy {
            worn.0 = copy.clone();
            commands.entity(entity).try_insert(NoFrustumCulling);
        }
        commands.entity(entity).try_insert(Exploded {
            source,
            copy,
            distance,
            was_culled: was_culled.unwrap_or(!never_culled),
        });
    }
}

fn loose_triangles(source: &Mesh) -> Result<Mesh, &'static str> {
    let gone = "its mesh is only on the GPU";
    let indices = source.try_indices_option().map_err(|_| gone)?;
    let has_positions = source.attribute(Mesh::ATTRIBUTE_POSITION).and_then(VertexAttributeValues::as_float3).is_some();
    if source.primitive_topology() != PrimitiveTopology::TriangleList || !has_positions {
        return Err("its mesh is not a list of triangles");
    }
    let vertices = source.count_vertices();
    let corners: Vec<_> = indices.map_or_else(|| (0..vertices).collect(), |indices| indices.iter().collect());
    if corners.len() < 3 || corners.iter().any(|&corner| corner >= vertices) {
        return Err("its mesh has no triangles, or an index with no vertex");
    }
    if 2 * corners.len() as u64 * source.get_vertex_size() > MAX_COPY_BYTES {
        return Err("its loose triangles would take more than the limit of 96 MiB");
    }

    let order: Vec<_> =
        corners.as_chunks().0.iter().flat_map(|&[a, b, c]| [a, b, c, a, c, b].map(|corner| corner as u32)).collect();
    let mut copy = source.clone();
    if let Some(targets) = source.get_morph_targets() {
        copy.set_morph_targets(
            targets
                .chunks_exact(vertices)
                .flat_map(|target| order.iter().map(|&corner| target[corner as usize]))
                .collect(),
        );
    }
    copy.insert_indices(Indices::U32(order));
    copy.duplicate_vertices();
    if let Some(VertexAttributeValues::Float32x3(normals)) = copy.attribute_mut(Mesh::ATTRIBUTE_NORMAL) {
        turn_over(normals);
    }
    if let Some(VertexAttributeValues::Float32x4(tangents)) = copy.attribute_mut(Mesh::ATTRIBUTE_TANGENT) {
        turn_over(tangents);
    }
    Ok(copy)
}

fn turn_over<const N: usize>(vectors: &mut [[f32; N]]) {
    for vector in vectors.chunks_mut(3).skip(1).step_by(2).flatten() {
        *vector = vector.map(|part| -part);
    }
}
