// Cuts one patch for each workgroup, in place of a tessellation stage.
//
// Every sample of the terrain has a rank: how often its coordinates can be halved. As the wanted
// level rises past its rank, a vertex slides into its parent on the next coarser lattice, and
// triangles that have closed up are dropped (Strugar, "Continuous Distance-Dependent Level of
// Detail", 2009). Where a vertex ends up depends only on its sample, the viewers and the floor of
// the side it lies on, so both patches on a side compute the same bits.

#import bevy_relief::terrain_atlas::{Header, decode_normal, read_header, texel_height, texel_is_hole}

const CELLS: u32 = 32u;
const SIDE: u32 = CELLS + 1u;
const VERTICES: u32 = SIDE * SIDE;
const THREADS: u32 = 128u;
const WORDS_PER_VERTEX: u32 = 14u;
// The part of a level over which a vertex stays put before it starts to slide.
const REST: f32 = 0.5;
// The UVs of an endless terrain grow by 1 over this many cells.
const ENDLESS_UV_CELLS: i32 = 4096;

struct Settings {
    // World length of a step along each axis of sample space.
    scale: vec3f,
    // Levels added everywhere to fit the budget.
    bias: f32,
    viewer_count: u32,
    integer_spacing: u32,
}

// See `Viewer` in lod/demand.rs. The eye is relative to the anchor.
struct Viewer {
    eye: vec3f,
    nearest_spacing: f32,
    axis: vec3f,
    spacing_per_distance: f32,
}

// See `Leaf` in lod/tree.rs. Offsets are in words.
struct Job {
    side_floors: vec4f,
    first_sample: vec2i,
    first_texel: vec2u,
    level: u32,
    inner_floor: f32,
    finer_sides: u32,
    vertex_offset: u32,
    index_offset: u32,
}

@group(0) @binding(0) var atlas: texture_2d<u32>;
@group(0) @binding(1) var<uniform> settings: Settings;
@group(0) @binding(2) var<storage, read> viewers: array<Viewer>;
@group(0) @binding(3) var<storage, read> jobs: array<Job>;
@group(0) @binding(4) var<storage, read_write> vertices: array<f32>;
@group(0) @binding(5) var<storage, read_write> indices: array<u32>;
@group(0) @binding(6) var<storage, read_write> triangle_count: atomic<u32>;

// For each vertex: the drawn height, the wanted level, and the vertex that stands in for it.
var<workgroup> heights: array<f32, VERTICES>;
var<workgroup> levels: array<f32, VERTICES>;
var<workgroup> stand_ins: array<u32, VERTICES>;
var<workgroup> patch_triangles: atomic<u32>;

// Flags above the index in `stand_ins`.
const INDEX_MASK: u32 = 0xffffu;
const HOLE: u32 = 0x10000u;
const ON_EAST_EDGE: u32 = 0x20000u;
const ON_SOUTH_EDGE: u32 = 0x40000u;

var<private> job: Job;
var<private> header: Header;

fn index_of(vertex: vec2u) -> u32 {
    return vertex.y * SIDE + vertex.x;
}

fn vertex_of(index: u32) -> vec2u {
    return vec2(index % SIDE, index / SIDE);
}

fn load_texel(vertex: vec2u) -> vec4u {
    // Above level 0, a tile has two texels for each segment.
    return textureLoad(atlas, job.first_texel + (vertex << vec2(min(job.level, 1u))), 0);
}

// In sample space, relative to the anchor. Vertices beyond the terrain's edge lie on it.
fn point_of(vertex: vec2u, height: f32) -> vec3f {
    let ground = vec2f(min(job.first_sample + vec2i(vertex << vec2(job.level)), header.last) - header.anchor);
    return vec3(ground.x, height, ground.y);
}

// West, east, north, south.
fn sides_of(vertex: vec2u) -> vec4<bool> {
    return vertex.xxyy == vec4(0u, CELLS, 0u, CELLS);
}

fn wanted_level(vertex: vec2u, point: vec3f) -> f32 {
    var spacing = 1e30;
    for (var i = 0u; i < settings.viewer_count; i++) {
        let viewer = viewers[i];
        let offset = (point - viewer.eye) * settings.scale;
        let away = length(offset - viewer.axis * dot(offset, viewer.axis));
        spacing = min(spacing, max(viewer.nearest_spacing, away * viewer.spacing_per_distance));
    }
    let floors = select(vec4(job.inner_floor), job.side_floors, sides_of(vertex));
    let lowest = max(max(floors.x, floors.y), max(floors.z, floors.w));
    return max(log2(max(spacing, 1.0 / 64.0)) + settings.bias, lowest);
}

// How far a lattice has given way to the next, when the wanted level is this far above it.
fn blend(levels_above: f32) -> f32 {
    if settings.integer_spacing != 0u {
        return step(1.0, levels_above);
    }
    return saturate((levels_above - REST) / (1.0 - REST));
}

// The spacing of the coarsest lattice that holds a vertex, in this patch's segments.
fn lattice_of(vertex: vec2u) -> u32 {
    let bits = vertex.x | vertex.y | CELLS;
    return bits & (~bits + 1u);
}

// West and south, so that a cell's centre slides along the diagonal that is drawn.
fn parent_of(vertex: vec2u) -> vec2u {
    let odd = vertex & vec2(lattice_of(vertex));
    return vec2(vertex.x - odd.x, vertex.y + odd.y);
}

fn rank_of(vertex: vec2u) -> f32 {
    // A power of two's exponent, read from its float.
    return f32(job.level + (bitcast<u32>(f32(lattice_of(vertex))) >> 23u) - 127u);
}

// How far a vertex's level is above its rank; very low for one that never moves.
fn excess_of(vertex: vec2u) -> f32 {
    let beside_finer = any(sides_of(vertex) & ((vec4(job.finer_sides) & vec4(1u, 2u, 4u, 8u)) != vec4(0u)));
    // Corners of patches never move: their parents may lie in another tile.
    let fixed = lattice_of(vertex) >= select(CELLS, CELLS / 2u, beside_finer);
    return select(levels[index_of(vertex)] - rank_of(vertex), -1e3, fixed);
}

// 0 in its own place, 1 in its parent's.
fn stored_slide(vertex: vec2u) -> f32 {
    return blend(excess_of(vertex));
}

// At a cliff, a vertex may want a far coarser level than those beside it, and would fold triangles
// by sliding over them. So a vertex has merged by the time that a coarser one around it starts.
fn make_way(vertex: vec2u) {
    let odd = vertex & vec2(lattice_of(vertex));
    var around = max(excess_of(vertex - odd), excess_of(vertex + odd));
    if all(odd != vec2(0u)) {
        around = max(around, max(excess_of(parent_of(vertex)), excess_of(2u * vertex - parent_of(vertex))));
    }
    let index = index_of(vertex);
    levels[index] = max(levels[index], rank_of(vertex) + 1.0 - 2.0 * max(REST - around, 0.0));
}

fn stored_point(vertex: vec2u) -> vec3f {
    return point_of(vertex, heights[index_of(vertex)]);
}

// How much of the parent tile's normal shows. The tile of level 0 is that of level 1.
fn coarseness(level: f32) -> f32 {
    return blend(level - f32(max(job.level, 1u)));
}

fn normal_of(vertex: vec2u, level: f32) -> vec3f {
    let texel = load_texel(vertex);
    return select(decode_normal(texel, coarseness(level)), vec3(0.0, 1.0, 0.0), texel_height(texel) < header.water_level);
}

fn uv_of(point: vec3f) -> vec2f {
    if header.bounded {
        return (point.xz + vec2f(header.anchor)) / vec2f(header.last);
    }
    return (point.xz + vec2f(header.anchor & vec2(ENDLESS_UV_CELLS - 1))) / f32(ENDLESS_UV_CELLS);
}

fn store_vertex(index: u32, point: vec3f, normal: vec3f, level: f32) {
    let at = job.vertex_offset + index * WORDS_PER_VERTEX;
    let uv = uv_of(point);
    let tangent = normalize(vec2(max(normal.y, 1e-6), -normal.x));
    vertices[at] = point.x * header.cell_size.x;
    vertices[at + 1u] = point.y;
    vertices[at + 2u] = point.z * header.cell_size.y;
    vertices[at + 3u] = normal.x;
    vertices[at + 4u] = normal.y;
    vertices[at + 5u] = normal.z;
    vertices[at + 6u] = uv.x;
    vertices[at + 7u] = uv.y;
    vertices[at + 8u] = coarseness(level);
    vertices[at + 9u] = level;
    vertices[at + 10u] = tangent.x;
    vertices[at + 11u] = tangent.y;
    vertices[at + 12u] = 0.0;
    vertices[at + 13u] = 1.0;
}

// Writes a vertex, unless it has merged into another. Returns its entry for `stand_ins`.
fn place_vertex(index: u32) -> u32 {
    var vertex = vertex_of(index);
    var slide = stored_slide(vertex);
    if slide >= 1.0 {
        return index_of(parent_of(vertex));
    }

    // The parent may itself be sliding, so each step along the chain counts by all the slides before.
    var level = levels[index];
    var own = stored_point(vertex);
    var point = own;
    var normal = normal_of(vertex, level);
    let hole = texel_is_hole(load_texel(vertex));
    if slide > 0.0 {
        let parent = parent_of(vertex);
        normal = normalize(mix(normal, normal_of(parent, level), slide));
        level = mix(level, levels[index_of(parent)], slide);
    }
    while slide > 0.0 {
        vertex = parent_of(vertex);
        let parent = stored_point(vertex);
        point += slide * (parent - own);
        own = parent;
        slide *= stored_slide(vertex);
    }
    store_vertex(index, point, normal, level);

    let on_edge = point.xz >= vec2f(header.last - header.anchor);
    return index | select(0u, HOLE, hole) | select(0u, ON_EAST_EDGE, on_edge.x) | select(0u, ON_SOUTH_EDGE, on_edge.y);
}

// The entry of the vertex that is drawn in place of this one.
fn survivor(first: u32) -> u32 {
    var index = first;
    var entry = stand_ins[index];
    while (entry & INDEX_MASK) != index {
        index = entry;
        entry = stand_ins[index];
    }
    return entry;
}

// Zeros for a triangle that has closed up, touches a hole, or lies beyond the edge.
fn triangle(a: u32, b: u32, c: u32) -> vec3u {
    let dropped = a == b || b == c || a == c
        || ((a | b | c) & HOLE) != 0u
        || (a & b & c & (ON_EAST_EDGE | ON_SOUTH_EDGE)) != 0u;
    return select(vec3(a, b, c) & vec3(INDEX_MASK), vec3(0u), dropped);
}

// Returns how many of the cell's two triangles are drawn.
fn store_cell(cell: u32) -> u32 {
    let corner = index_of(vec2(cell % CELLS, cell / CELLS));
    let north_east = survivor(corner + 1u);
    let south_west = survivor(corner + SIDE);
    let first = triangle(survivor(corner), south_west, north_east);
    let second = triangle(north_east, south_west, survivor(corner + SIDE + 1u));
    let at = job.index_offset + cell * 3u;
    indices[at] = first.x | (first.y << 16u);
    indices[at + 1u] = first.z | (second.x << 16u);
    indices[at + 2u] = second.y | (second.z << 16u);
    return u32(first.x != first.y) + u32(second.x != second.y);
}

@compute @workgroup_size(THREADS)
fn subdivide(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    job = jobs[group.x];
    header = read_header(atlas);
    // Bevy does not have workgroup memory zeroed.
    if thread == 0u {
        atomicStore(&patch_triangles, 0u);
    }

    for (var index = thread; index < VERTICES; index += THREADS) {
        let vertex = vertex_of(index);
        let height = max(texel_height(load_texel(vertex)), header.water_level);
        heights[index] = height;
        levels[index] = wanted_level(vertex, point_of(vertex, height));
    }
    workgroupBarrier();

    for (var lattice = CELLS / 4u; lattice > 0u; lattice /= 2u) {
        let side = CELLS / lattice + 1u;
        for (var index = thread; index < side * side; index += THREADS) {
            let vertex = vec2(index % side, index / side) * lattice;
            if lattice_of(vertex) == lattice {
                make_way(vertex);
            }
        }
        workgroupBarrier();
    }

    for (var index = thread; index < VERTICES; index += THREADS) {
        stand_ins[index] = place_vertex(index);
    }
    workgroupBarrier();

    var drawn = 0u;
    for (var cell = thread; cell < CELLS * CELLS; cell += THREADS) {
        drawn += store_cell(cell);
    }
    atomicAdd(&patch_triangles, drawn);
    workgroupBarrier();
    if thread == 0u {
        atomicAdd(&triangle_count, atomicLoad(&patch_triangles));
    }
}
