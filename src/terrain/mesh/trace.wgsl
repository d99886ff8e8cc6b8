// Finds the height of a patch's triangles at each point of its lattice, with one workgroup for each patch.

#import bevy_relief::terrain_atlas as atlas_layout

const CELLS: u32 = 32u;
const SIDE: u32 = CELLS + 1u;
const THREADS: u32 = 64u;
const WORDS_PER_VERTEX: u32 = 10u;
// In cells: a point on an edge counts for both triangles, whichever way it is rounded.
const SLACK: f32 = 1e-3;

// The first six are those of `PatchJob` in subdivide.wgsl.
struct TraceJob {
    first_sample: vec2i,
    first_texel: vec2u,
    level: u32,
    texel_shift: u32,
    vertex_offset: u32,
    index_offset: u32,
    first_height: u32,
    x_sign: f32,
}

@group(0) @binding(0) var atlas: texture_2d<u32>;
@group(0) @binding(1) var<storage, read> jobs: array<TraceJob>;
@group(0) @binding(2) var<storage, read_write> vertices: array<u32>;
@group(0) @binding(3) var<storage, read_write> indices: array<u32>;
@group(0) @binding(4) var<storage, read_write> heights: array<f32>;

var<private> job: TraceJob;
var<private> header: atlas_layout::Header;

// Its place on the lattice in x and y, and its height in z.
fn corner_of(vertex: u32) -> vec3f {
    let at = job.vertex_offset + vertex * WORDS_PER_VERTEX;
    let position = bitcast<vec3f>(vec3(vertices[at], vertices[at + 1u], vertices[at + 2u]));
    let from_anchor = position.xz / (header.cell_size * vec2(job.x_sign, 1.0));
    return vec3((from_anchor - vec2f(job.first_sample - header.anchor)) / f32(1u << job.level), position.y);
}

fn vertex_at(index: u32) -> u32 {
    return (indices[job.index_offset + index / 2u] >> (16u * (index % 2u))) & 0xffffu;
}

fn perp_dot(a: vec2f, b: vec2f) -> f32 {
    return a.x * b.y - a.y * b.x;
}

fn trace_triangle(a: vec3f, b: vec3f, c: vec3f) {
    let area = perp_dot(b.xy - a.xy, c.xy - a.xy);
    if abs(area) < SLACK {
        return;
    }
    let first = vec2u(clamp(ceil(min(a.xy, min(b.xy, c.xy)) - SLACK), vec2(0.0), vec2(f32(CELLS))));
    let last = vec2u(clamp(floor(max(a.xy, max(b.xy, c.xy)) + SLACK), vec2(0.0), vec2(f32(CELLS))));
    for (var z = first.y; z <= last.y; z++) {
        for (var x = first.x; x <= last.x; x++) {
            let offset = vec2f(vec2(x, z)) - a.xy;
            let toward = vec2(perp_dot(offset, c.xy - a.xy), perp_dot(b.xy - a.xy, offset)) / area;
            if all(toward >= vec2(-SLACK)) && toward.x + toward.y <= 1.0 + SLACK {
                heights[job.first_height + z * SIDE + x] = a.z + dot(toward, vec2(b.z, c.z) - a.z);
            }
        }
    }
}

@compute @workgroup_size(THREADS)
fn trace(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    job = jobs[group.x];
    header = atlas_layout::read_header(atlas);

    // Points that no triangle covers, in holes and beyond the edge, keep their own heights.
    for (var point = thread; point < SIDE * SIDE; point += THREADS) {
        let texel = job.first_texel + (vec2(point % SIDE, point / SIDE) << vec2(job.texel_shift));
        heights[job.first_height + point] = atlas_layout::texel_height(textureLoad(atlas, texel, 0));
    }
    storageBarrier();

    for (var triangle = thread; triangle < 2u * CELLS * CELLS; triangle += THREADS) {
        let first = vertex_at(3u * triangle);
        let second = vertex_at(3u * triangle + 1u);
        if first != second {
            trace_triangle(corner_of(first), corner_of(second), corner_of(vertex_at(3u * triangle + 2u)));
        }
    }
}
