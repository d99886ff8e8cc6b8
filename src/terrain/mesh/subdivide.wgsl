// Cuts one patch for each workgroup, in place of a tessellation stage.
//
// Every sample of the terrain has a rank: how often its coordinates can be halved. It is the
// midpoint of an edge of the next coarser lattice, and one end of that edge is its parent. As the
// level that it wants rises past its rank, a vertex slides into its parent, and triangles that have
// closed up are dropped (after Strugar, "Continuous Distance-Dependent Level of Detail", 2009). A
// rough vertex wants a finer level, so it stays for longer.
//
// Where a vertex on a side ends up depends only on the samples along that side, and on a floor and
// a view that the side's patches agree on. So they compute the same bits, and no crack opens.

#import bevy_relief::terrain_atlas as atlas_layout

const CELLS: u32 = 32u;
const SIDE: u32 = CELLS + 1u;
const VERTICES: u32 = SIDE * SIDE;
const THREADS: u32 = 64u;
const CELLS_A_THREAD: u32 = CELLS * CELLS / THREADS;
const WORDS_PER_VERTEX: u32 = 10u;
// The part of a level over which a vertex stays put before it starts to slide.
const REST: f32 = 0.5;
// The UVs of an endless terrain grow by 1 over this many cells.
const ENDLESS_UV_CELLS: i32 = 4096;

struct Settings {
    // World length of a step along each axis of sample space.
    scale: vec3f,
    // Each view lists the cameras, then the focus points.
    camera_count: u32,
    viewer_count: u32,
    // See `DetailRule` in lod/demand.rs.
    roughness_scale: f32,
    tolerance: f32,
    shading: f32,
    integer_spacing: u32,
    // -1 for a mirrored terrain. Its vertices are mirrored here, and its patches' transform is not.
    x_sign: f32,
}

// See `Viewer` in lod/demand.rs. The eye is relative to the anchor.
struct Viewer {
    eye: vec3f,
    nearest_spacing: f32,
    axis: vec3f,
    spacing_per_distance: f32,
}

// See `Leaf` in lod/tree.rs, and views.rs. Sides are in the order west, east, north, south.
struct PatchJob {
    side_floors: vec4f,
    side_views: vec4u,
    first_sample: vec2i,
    first_texel: vec2u,
    level: u32,
    // Its vertices are 2^texel_shift texels apart.
    texel_shift: u32,
    inner_floor: f32,
    inner_view: u32,
    shading_slot: u32,
    softness: f32,
    // In words.
    vertex_offset: u32,
    index_offset: u32,
}

@group(0) @binding(0) var atlas: texture_2d<u32>;
@group(0) @binding(1) var<uniform> settings: Settings;
@group(0) @binding(2) var<storage, read> viewers: array<Viewer>;
@group(0) @binding(3) var<storage, read> jobs: array<PatchJob>;
@group(0) @binding(4) var<storage, read_write> vertices: array<u32>;
@group(0) @binding(5) var<storage, read_write> indices: array<u32>;
@group(0) @binding(6) var<storage, read_write> triangle_counts: array<u32>;

// For each vertex: how far its level is above its rank, from 0 to 1. At 1 it has merged into its parent.
var<workgroup> excesses: array<f32, VERTICES>;
// For each vertex: the index of the one that is drawn in its place. If that is itself, the upper half
// holds its shading's coarseness until it is placed, and then its flags.
var<workgroup> stand_ins: array<u32, VERTICES>;
// The vertices that have not merged, in no order. They are often few, and the dearest step is for them alone.
var<workgroup> drawn_vertices: array<u32, VERTICES>;
var<workgroup> drawn_count: atomic<u32>;
var<workgroup> patch_triangles: atomic<u32>;

const INDEX_MASK: u32 = 0xffffu;
const HOLE: u32 = 0x10000u;
const ON_EAST_EDGE: u32 = 0x20000u;
const ON_SOUTH_EDGE: u32 = 0x40000u;

var<private> job: PatchJob;
var<private> header: atlas_layout::Header;
var<private> shading_tile: atlas_layout::Tile;

fn index_of(vertex: vec2u) -> u32 {
    return vertex.y * SIDE + vertex.x;
}

fn vertex_of(index: u32) -> vec2u {
    return vec2(index % SIDE, index / SIDE);
}

fn load_texel(vertex: vec2u) -> vec4u {
    return textureLoad(atlas, job.first_texel + (vertex << vec2(job.texel_shift)), 0);
}

fn sample_of(vertex: vec2u) -> vec2i {
    return job.first_sample + vec2i(vertex << vec2(job.level));
}

// In sample space, relative to the anchor. Vertices beyond the terrain's edge lie on it.
fn point_of(vertex: vec2u, height: f32) -> vec3f {
    let ground = vec2f(min(sample_of(vertex), header.last) - header.anchor);
    return vec3(ground.x, height, ground.y);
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

fn rank_of(lattice: u32) -> f32 {
    // A power of two's exponent, read from its float.
    return f32(job.level + (bitcast<u32>(f32(lattice)) >> 23u) - 127u);
}

// How far a lattice has given way to the next, when the wanted level is this far above it.
fn blend(levels_above: f32) -> f32 {
    if settings.integer_spacing != 0u {
        return step(1.0, levels_above);
    }
    return saturate((levels_above - REST) / (1.0 - REST));
}

// The finest spacing, in cells, that the viewers from `first` up to `end` ask for on smooth ground.
fn finest_spacing(point: vec3f, view: u32, first: u32, end: u32) -> f32 {
    var spacing = 1e30;
    for (var index = first; index < end; index++) {
        let viewer = viewers[view * settings.viewer_count + index];
        let offset = (point - viewer.eye) * settings.scale;
        let away = length(offset - viewer.axis * dot(offset, viewer.axis));
        spacing = min(spacing, max(viewer.nearest_spacing, away * viewer.spacing_per_distance));
    }
    return spacing;
}

fn level_of(spacing: f32) -> f32 {
    return log2(max(spacing, 1.0 / 64.0));
}

// `DetailRule::fineness` is the same.
fn fineness(texel: vec4u) -> f32 {
    let roughness = min(atlas_layout::texel_roughness(texel) * settings.roughness_scale, 1.0);
    return max(select(roughness, 1.0, atlas_layout::texel_is_at_rim(texel)) / settings.tolerance, 1.0);
}

fn drawn_height(texel: vec4u) -> f32 {
    return max(atlas_layout::texel_height(texel), header.water_level);
}

// Step 1: what a vertex wants for itself, with no level below `lowest`.
fn weigh_vertex(vertex: vec2u, lowest: f32, view: u32) {
    let texel = load_texel(vertex);
    let point = point_of(vertex, drawn_height(texel));
    let for_cameras = finest_spacing(point, view, 0u, settings.camera_count);
    let for_foci = finest_spacing(point, view, settings.camera_count, settings.viewer_count);

    let lattice = lattice_of(vertex);
    let level = max(level_of(min(for_cameras / fineness(texel), for_foci)), lowest);
    // Corners never move, since their parents may lie in another tile. The middles will be corners
    // if the patch splits, so they are drawn into place as its floor sinks.
    // Each finer lattice that makes way for them goes twice as fast, so they slow down toward the end.
    let held_back = blend(lowest - f32(job.level));
    var most = select(1.0, held_back * held_back, lattice == CELLS / 2u);
    most = select(most, 0.0, lattice == CELLS);

    // A tile has twice the samples of its own patch.
    let shading_level = level_of(min(for_cameras * settings.shading, for_foci));
    let coarseness = max(blend(shading_level - f32(shading_tile.level + 1u)), job.softness);

    let index = index_of(vertex);
    excesses[index] = clamp(level - rank_of(lattice), 0.0, most);
    stand_ins[index] = index | pack2x16unorm(vec2(0.0, coarseness));
}

// `place` counts the vertices around the patch.
fn weigh_side_vertex(place: u32) {
    let along = place % CELLS;
    let side = place / CELLS;
    let across = CELLS * (side % 2u);
    // Each side has one corner, and the next side the other.
    let vertex = select(vec2(along + 1u - side % 2u, across), vec2(across, along + side % 2u), side < 2u);
    weigh_vertex(vertex, job.side_floors[side], job.side_views[side]);
}

fn excess_of(vertex: vec2u) -> f32 {
    return excesses[index_of(vertex)];
}

// A vertex would fold triangles by sliding over finer ones that stay. So each has merged by the time
// that a coarser one around it starts. This is the least excess that does so.
fn excess_to_make_way(vertex: vec2u) -> f32 {
    let odd = vertex & vec2(lattice_of(vertex));
    var around = max(excess_of(vertex - odd), excess_of(vertex + odd));
    if all(odd != vec2(0u)) {
        around = max(around, max(excess_of(parent_of(vertex)), excess_of(2u * vertex - parent_of(vertex))));
    }
    return min(around / REST, 1.0);
}

// Step 2, from coarse to fine: lists a vertex as drawn, or merges it into its parent.
fn settle_vertex(vertex: vec2u) {
    let index = index_of(vertex);
    var excess = excesses[index];
    if excess < 1.0 && lattice_of(vertex) < CELLS / 2u {
        excess = max(excess, excess_to_make_way(vertex));
        excesses[index] = excess;
    }
    if excess < 1.0 {
        drawn_vertices[atomicAdd(&drawn_count, 1u)] = index;
    } else {
        stand_ins[index] = stand_ins[index_of(parent_of(vertex))];
    }
}

// The shading tile's normal, so that it does not change as a patch splits for its error.
fn normal_of(vertex: vec2u, height: f32, coarseness: f32) -> vec3f {
    if height <= header.water_level {
        return vec3(0.0, 1.0, 0.0);
    }
    let in_tile = sample_of(vertex) - shading_tile.first_sample;
    if shading_tile.level <= job.level {
        let at = atlas_layout::slot_corner(job.shading_slot) + (vec2u(in_tile) >> vec2(shading_tile.level));
        return atlas_layout::decode_normal(textureLoad(atlas, at, 0), coarseness);
    }
    let cell = atlas_layout::read_cell(atlas, header, shading_tile, vec2f(sample_of(vertex) - header.anchor));
    return atlas_layout::cell_normal(cell, coarseness);
}

// The level of the finest triangles around a vertex that is drawn.
fn drawn_level(vertex: vec2u) -> f32 {
    let own = lattice_of(vertex);
    for (var lattice = 1u; lattice < own; lattice *= 2u) {
        // At the patch's sides, the vertex across stands in for the one beyond.
        let before = select(vertex - lattice, vertex + lattice, vertex == vec2(0u));
        let after = select(vertex + lattice, vertex - lattice, vertex == vec2(CELLS));
        let along_x = min(excess_of(vec2(before.x, vertex.y)), excess_of(vec2(after.x, vertex.y)));
        let along_z = min(excess_of(vec2(vertex.x, before.y)), excess_of(vec2(vertex.x, after.y)));
        let least = min(along_x, along_z);
        if least < 1.0 {
            return rank_of(lattice) + least;
        }
    }
    return rank_of(own) + excess_of(vertex);
}

fn uv_of(point: vec3f) -> vec2f {
    if header.bounded {
        return (point.xz + vec2f(header.anchor)) / vec2f(header.last);
    }
    return (point.xz + vec2f(header.anchor & vec2(ENDLESS_UV_CELLS - 1))) / f32(ENDLESS_UV_CELLS);
}

// `pack2x16float` is missing on some devices. This rounds down, and is for values from 0 to 65504.
fn pack_halves(values: vec2f) -> u32 {
    // A half keeps the top 10 of a float's 23 bits of mantissa, and its exponent's bias is 112 less.
    let halves = max(bitcast<vec2u>(abs(values)) >> vec2(13u), vec2(112u << 10u)) - (112u << 10u);
    return halves.x | (halves.y << 16u);
}

// `blank_mesh` in pool.rs declares this layout.
fn store_vertex(index: u32, point: vec3f, normal: vec3f, coarseness: f32, level: f32) {
    let at = job.vertex_offset + index * WORDS_PER_VERTEX;
    let mirror = vec2(settings.x_sign, 1.0);
    let ground = bitcast<vec2u>(point.xz * header.cell_size * mirror);
    let uv = bitcast<vec2u>(uv_of(point));
    let tangent = normalize(vec2(max(normal.y, 1e-6), -normal.x));
    vertices[at] = ground.x;
    vertices[at + 1u] = bitcast<u32>(point.y);
    vertices[at + 2u] = ground.y;
    vertices[at + 3u] = pack2x16snorm(normal.xy * mirror);
    vertices[at + 4u] = pack2x16snorm(vec2(normal.z, 0.0));
    vertices[at + 5u] = uv.x;
    vertices[at + 6u] = uv.y;
    vertices[at + 7u] = pack_halves(vec2(coarseness, level));
    vertices[at + 8u] = pack2x16snorm(tangent * mirror);
    vertices[at + 9u] = pack2x16snorm(vec2(0.0, settings.x_sign));
}

// Step 3: writes a vertex that is drawn. Returns its entry for `stand_ins`.
fn place_vertex(index: u32) -> u32 {
    let vertex = vertex_of(index);
    let texel = load_texel(vertex);
    let coarseness = unpack2x16unorm(stand_ins[index]).y;
    let slide = blend(excesses[index]);
    var point = point_of(vertex, drawn_height(texel));
    var normal = normal_of(vertex, point.y, coarseness);
    if slide > 0.0 {
        // After step 2, the parent of a vertex that is drawn stands still.
        let parent = parent_of(vertex);
        let goal = point_of(parent, drawn_height(load_texel(parent)));
        point += slide * (goal - point);
        normal = normalize(mix(normal, normal_of(parent, goal.y, coarseness), slide));
    }
    store_vertex(index, point, normal, coarseness, drawn_level(vertex));

    let hole = atlas_layout::texel_is_hole(texel);
    let on_edge = point.xz >= vec2f(header.last - header.anchor);
    return index | select(0u, HOLE, hole) | select(0u, ON_EAST_EDGE, on_edge.x) | select(0u, ON_SOUTH_EDGE, on_edge.y);
}

// The entry of the vertex that is drawn in place of this one.
fn survivor(index: u32) -> u32 {
    return stand_ins[stand_ins[index] & INDEX_MASK];
}

// At full detail, a triangle that touches a hole's sample is missing. A larger one must lie more in
// the hole, or holes would grow with distance.
fn is_in_hole(corners: vec3u) -> bool {
    let in_hole = (corners & vec3(HOLE)) / HOLE;
    let first = vertex_of(corners.x & INDEX_MASK);
    let second = vertex_of(corners.y & INDEX_MASK);
    let third = vertex_of(corners.z & INDEX_MASK);
    let extent = max(first, max(second, third)) - min(first, min(second, third));
    let cells = max(extent.x, extent.y) << job.level;
    return in_hole.x + in_hole.y + in_hole.z >= 1u + u32(cells > 1u) + u32(cells > 4u);
}

// Zeros for a triangle that has closed up, lies in a hole, or lies beyond the edge.
fn triangle(a: u32, b: u32, c: u32) -> vec3u {
    var dropped = a == b || b == c || a == c || (a & b & c & (ON_EAST_EDGE | ON_SOUTH_EDGE)) != 0u;
    if ((a | b | c) & HOLE) != 0u {
        dropped = dropped || is_in_hole(vec3(a, b, c));
    }
    let corners = select(vec3(a, b, c), vec3(a, c, b), settings.x_sign < 0.0);
    return select(corners & vec3(INDEX_MASK), vec3(0u), dropped);
}

// Step 4: writes the triangles of a run of cells in one row. Returns how many of them are drawn.
fn store_cells(first_cell: u32) -> u32 {
    let corner = index_of(vec2(first_cell % CELLS, first_cell / CELLS));
    var north_west = survivor(corner);
    var south_west = survivor(corner + SIDE);
    var count = 0u;
    for (var cell = 0u; cell < CELLS_A_THREAD; cell++) {
        let north_east = survivor(corner + cell + 1u);
        let south_east = survivor(corner + cell + 1u + SIDE);
        let first = triangle(north_west, south_west, north_east);
        let second = triangle(north_east, south_west, south_east);
        let at = job.index_offset + (first_cell + cell) * 3u;
        indices[at] = first.x | (first.y << 16u);
        indices[at + 1u] = first.z | (second.x << 16u);
        indices[at + 2u] = second.y | (second.z << 16u);
        count += u32(first.x != first.y) + u32(second.x != second.y);
        north_west = north_east;
        south_west = south_east;
    }
    return count;
}

@compute @workgroup_size(THREADS)
fn subdivide(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    job = jobs[group.x];
    header = atlas_layout::read_header(atlas);
    shading_tile = atlas_layout::read_tile(atlas, job.shading_slot);
    // Bevy does not have workgroup memory zeroed.
    if thread == 0u {
        atomicStore(&drawn_count, 0u);
        atomicStore(&patch_triangles, 0u);
    }

    for (var place = thread; place < 4u * CELLS; place += THREADS) {
        weigh_side_vertex(place);
    }
    const INNER: u32 = CELLS - 1u;
    for (var place = thread; place < INNER * INNER; place += THREADS) {
        weigh_vertex(vec2(place % INNER, place / INNER) + 1u, job.inner_floor, job.inner_view);
    }
    workgroupBarrier();

    for (var lattice = CELLS; lattice > 0u; lattice /= 2u) {
        let side = CELLS / lattice + 1u;
        for (var index = thread; index < side * side; index += THREADS) {
            let vertex = vec2(index % side, index / side) * lattice;
            if lattice_of(vertex) == lattice {
                settle_vertex(vertex);
            }
        }
        workgroupBarrier();
    }

    let drawn = atomicLoad(&drawn_count);
    for (var place = thread; place < drawn; place += THREADS) {
        let index = drawn_vertices[place];
        stand_ins[index] = place_vertex(index);
    }
    workgroupBarrier();

    atomicAdd(&patch_triangles, store_cells(thread * CELLS_A_THREAD));
    workgroupBarrier();
    if thread == 0u {
        triangle_counts[group.x] = atomicLoad(&patch_triangles);
    }
}
