// Writes what Bevy would have written for each mesh, if it were an entity on the drawn ground.

#import bevy_pbr::mesh_types::{MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT, Mesh}
#import bevy_relief::{drawn_surface::{NO_GROUND, drawn_height}, scatter_footing::{Footing, Instance, local_from_model, swayed}}

struct Part {
    model_from_part: mat4x4f,
    sway: f32,
    flags: u32,
    material_slot: u32,
    first_vertex: u32,
}

@group(0) @binding(1) var<storage, read> footing: Footing;
@group(0) @binding(2) var<storage, read> parts: array<Part>;
// Here, `model` is the index of a part.
@group(0) @binding(3) var<storage, read> instances: array<Instance>;
@group(0) @binding(4) var<storage, read_write> meshes: array<Mesh>;

fn placed(axes: mat3x3f, foot: vec3f) -> mat4x4f {
    return mat4x4f(vec4(axes[0], 0.0), vec4(axes[1], 0.0), vec4(axes[2], 0.0), vec4(foot, 1.0));
}

fn as_rows(affine: mat4x4f) -> mat3x4f {
    let rows = transpose(affine);
    return mat3x4f(rows[0], rows[1], rows[2]);
}

@compute @workgroup_size(64)
fn place_meshes(@builtin(global_invocation_id) id: vec3u) {
    var instance = instances[id.x];
    let part = parts[instance.model];
    let height = drawn_height(footing.first_sample, footing.sample_offset + instance.offset.xz * footing.samples_per_unit);
    // Where no ground is drawn, it shrinks to a point.
    instance.scale *= f32(height != NO_GROUND);
    let foot = vec3(instance.offset.x, select(height, 0.0, height == NO_GROUND), instance.offset.z);

    let axes = local_from_model(instance, footing.x_sign);
    let now = footing.world_from_local * placed(swayed(axes, instance, footing.air, part.sway), foot) * part.model_from_part;
    let before = footing.previous_world_from_local * placed(swayed(axes, instance, footing.previous_air, part.sway), foot) * part.model_from_part;

    let cofactors = mat3x3f(cross(now[1].xyz, now[2].xyz), cross(now[2].xyz, now[0].xyz), cross(now[0].xyz, now[1].xyz));
    let volume = dot(now[0].xyz, cofactors[0]);
    let for_normals = cofactors * (1.0 / select(volume, 1.0, volume == 0.0));

    var mesh: Mesh;
    mesh.world_from_local = as_rows(now);
    mesh.previous_world_from_local = as_rows(before);
    mesh.local_from_world_transpose_a = mat2x4f(vec4(for_normals[0], for_normals[1].x), vec4(for_normals[1].yz, for_normals[2].xy));
    mesh.local_from_world_transpose_b = for_normals[2].z;
    mesh.flags = part.flags | select(0u, MESH_FLAGS_SIGN_DETERMINANT_MODEL_3X3_BIT, volume > 0.0);
    mesh.first_vertex_index = part.first_vertex;
    mesh.material_and_lightmap_bind_group_slot = part.material_slot;
    mesh.tag = instance.phase;
    meshes[id.x] = mesh;
}
