// Moves each triangle along its face normal. Each thread takes one triangle.

#import bevy_relief::mesh_debug_source::{cofactors, face_normal, jobs, linear_part, local_triangle, read_vector}

@group(0) @binding(3) var<storage, read_write> output: array<f32>;

fn store_vector(at: u32, vector: vec3f) {
    output[at] = vector.x;
    output[at + 1u] = vector.y;
    output[at + 2u] = vector.z;
}

// From the source mesh to a plain list of corners.
@compute @workgroup_size(64)
fn move_corners(@builtin(global_invocation_id) id: vec3u) {
    let job = jobs[0];
    if id.x >= job.corners / 3u {
        return;
    }
    let corners = local_triangle(job, id.x);
    let volume = determinant(linear_part(job));
    let local_step = face_normal(job, corners) * cofactors(linear_part(job)) * job.amount / select(volume, 1.0, volume == 0.0);
    store_vector(9u * id.x, corners[0] + local_step);
    store_vector(9u * id.x + 3u, corners[1] + local_step);
    store_vector(9u * id.x + 6u, corners[2] + local_step);
}

// From that list, bound as the vertices, to the triangle's two sides in the copy.
@compute @workgroup_size(64)
fn store_corners(@builtin(global_invocation_id) id: vec3u) {
    let job = jobs[0];
    if id.x >= job.corners / 3u {
        return;
    }
    for (var corner = 0u; corner < 3u; corner++) {
        let position = read_vector(9u * id.x + 3u * corner);
        store_vector(job.first_output + (6u * id.x + corner) * job.stride, position);
        store_vector(job.first_output + (6u * id.x + 3u + (3u - corner) % 3u) * job.stride, position);
    }
}
