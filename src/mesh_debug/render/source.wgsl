// Reads any mesh from Bevy's buffers. A corner is a place in its list of indices. Meshes are
// always read by corner, because a terrain patch leaves stale vertices where no triangle looks.
#define_import_path bevy_relief::mesh_debug_source

const NORMALS: u32 = 0u;
const TANGENTS: u32 = 1u;
const BITANGENTS: u32 = 2u;
const FACES: u32 = 3u;

// Offsets into `vertices` are in words.
struct Job {
    world_from_local: mat4x4f,
    color: vec4f,
    effect: u32,
    // The lines' length, the wires' width or the distance exploded.
    amount: f32,
    corners: u32,
    stride: u32,
    position: u32,
    normal: u32,
    tangent: u32,
    // Whether those two are `Snorm16x4`, as a terrain's are.
    are_packed: u32,
    // 0 if the mesh has no indices.
    index_bytes: u32,
    first_index_byte: u32,
    // Where the exploded copy's first position lies.
    first_output: u32,
}

@group(0) @binding(0) var<storage, read> jobs: array<Job>;
@group(0) @binding(1) var<storage, read> vertices: array<u32>;
@group(0) @binding(2) var<storage, read> indices: array<u32>;

// Where a corner's vertex lies, from the first vertex.
fn vertex_offset(job: Job, corner: u32) -> u32 {
    if job.index_bytes == 0u {
        return corner * job.stride;
    }
    let byte = job.first_index_byte + corner * job.index_bytes;
    let word = indices[byte / 4u];
    return select(word, (word >> (8u * (byte % 4u))) & 0xffffu, job.index_bytes == 2u) * job.stride;
}

fn read_vector(at: u32) -> vec3f {
    return bitcast<vec3f>(vec3(vertices[at], vertices[at + 1u], vertices[at + 2u]));
}

// A normal or a tangent. Only a tangent's w means anything.
fn read_direction(job: Job, at: u32) -> vec4f {
    if job.are_packed != 0u {
        return vec4(unpack2x16snorm(vertices[at]), unpack2x16snorm(vertices[at + 1u]));
    }
    return vec4(read_vector(at), bitcast<f32>(vertices[min(at + 3u, arrayLength(&vertices) - 1u)]));
}

fn local_position(job: Job, corner: u32) -> vec3f {
    return read_vector(job.position + vertex_offset(job, corner));
}

fn linear_part(job: Job) -> mat3x3f {
    return mat3x3(job.world_from_local[0].xyz, job.world_from_local[1].xyz, job.world_from_local[2].xyz);
}

// The inverse's transpose, times the determinant.
fn cofactors(matrix: mat3x3f) -> mat3x3f {
    return mat3x3(cross(matrix[1], matrix[2]), cross(matrix[2], matrix[0]), cross(matrix[0], matrix[1]));
}

// A zero vector stays zero.
fn unit(vector: vec3f) -> vec3f {
    return vector * inverseSqrt(max(dot(vector, vector), 1e-36));
}

// It stays on the outside under a mirroring transform.
fn normal_to_world(job: Job, normal: vec3f) -> vec3f {
    return unit(cofactors(linear_part(job)) * unit(normal)) * sign(determinant(linear_part(job)));
}

fn local_triangle(job: Job, triangle: u32) -> mat3x3f {
    return mat3x3(local_position(job, 3u * triangle), local_position(job, 3u * triangle + 1u), local_position(job, 3u * triangle + 2u));
}

// In world space.
fn face_normal(job: Job, corners: mat3x3f) -> vec3f {
    return normal_to_world(job, cross(corners[1] - corners[0], corners[2] - corners[0]));
}
