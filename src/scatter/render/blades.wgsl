// Makes the blades of grass that one camera sees, with one workgroup for each tile.
//
// A tile's candidates come in an order in which any first few are evenly spread (Roberts's R2 sequence). The
// farther a place, the fewer of the first it keeps, so far grass is a part of near grass. A blade shrinks
// before it goes, and those that stay grow wider.

#import bevy_relief::{drawn_surface::{NO_GROUND, drawn_height}, scatter_footing::{Blade, COPIES, Footing, wind_at}}

const THREADS: u32 = 64u;
const TILE_CELLS: u32 = 8u;
const TILE_SIDE: u32 = TILE_CELLS + 1u;
// In blade heights: how wide a tuft is.
const TUFT_SIZE: f32 = 1.3;

// Places and lengths are in the footing's local space.
struct Meadow {
    footing: Footing,
    // The camera's, in world space.
    planes: array<vec4f, 5>,
    // Each with its radius.
    benders: array<vec4f, 16>,
    previous_benders: array<vec4f, 16>,
    eye: vec3f,
    bender_count: u32,
    tile_side: f32,
    // At full density, which it has within `dense_within`.
    blades_a_tile: f32,
    dense_within: f32,
    curved_within: f32,
    range: f32,
    height: f32,
    width: f32,
}

struct Tile {
    offset: vec2f,
    seed: u32,
    // As many as its nearest place keeps.
    candidates: u32,
    // In bytes: the square root of the ground's colour, and 1 more than 254 times the cover, or 0 where nothing
    // may grow. Then the x and z of the ground's normal, in 16 bits each.
    samples: array<vec2u, 81>,
}

struct Blades {
    // These five are the arguments of an indexed draw.
    index_count: u32,
    instance_count: atomic<u32>,
    first_index: u32,
    base_vertex: u32,
    first_instance: u32,
    count: atomic<u32>,
    blades: array<Blade>,
}

@group(0) @binding(1) var<storage, read> meadow: Meadow;
@group(0) @binding(2) var<storage, read> tiles: array<Tile>;
@group(0) @binding(3) var<storage, read_write> curved: Blades;
@group(0) @binding(4) var<storage, read_write> straight: Blades;

// O'Neill's PCG, as a hash.
fn hash(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

fn hash_of_cell(cell: vec2f) -> u32 {
    let index = bitcast<vec2u>(vec2i(floor(cell)));
    return hash(index.x + hash(index.y));
}

struct Ground {
    color: vec3f,
    cover: f32,
    normal: vec3f,
}

// `place` runs from 0 to 1 across the tile.
fn ground_at(tile: u32, place: vec2f) -> Ground {
    let first = min(vec2u(place * f32(TILE_CELLS)), vec2(TILE_CELLS - 1u));
    let along = place * f32(TILE_CELLS) - vec2f(first);
    let at = first.y * TILE_SIDE + first.x;
    let a = tiles[tile].samples[at];
    let b = tiles[tile].samples[at + 1u];
    let c = tiles[tile].samples[at + TILE_SIDE];
    let d = tiles[tile].samples[at + TILE_SIDE + 1u];
    let shares = vec4(vec2(1.0 - along.x, along.x) * (1.0 - along.y), vec2(1.0 - along.x, along.x) * along.y);
    let color = mat4x4f(unpack4x8unorm(a.x), unpack4x8unorm(b.x), unpack4x8unorm(c.x), unpack4x8unorm(d.x)) * shares;
    let tilt = mat4x2f(unpack2x16snorm(a.y), unpack2x16snorm(b.y), unpack2x16snorm(c.y), unpack2x16snorm(d.y)) * shares;

    // The edge of a road may lie anywhere in a cell that has a corner on it.
    let is_open = all(vec4(a.x, b.x, c.x, d.x) >= vec4(1u << 24u));
    let normal = vec3(tilt.x, sqrt(max(1.0 - dot(tilt, tilt), 0.0)), tilt.y);
    return Ground(color.rgb, select(0.0, (color.a * 255.0 - 1.0) / 254.0, is_open), normal);
}

// How far a bender pushes over the blade whose tip would be at `tip`.
fn push_from(bender: vec4f, tip: vec3f) -> vec2f {
    let away = tip - bender.xyz;
    return 3.0 * saturate(1.0 - length(away) / bender.w) * away.xz / (length(away.xz) + 0.05 * bender.w);
}

// For a blade of length 1 that is pushed this far over.
fn tip_toward(lean: vec2f) -> vec3f {
    return normalize(vec3(lean.x, 1.0, lean.y));
}

fn is_in_view(center: vec3f, radius: f32) -> bool {
    let point = vec4(center, 1.0);
    let inside = vec4(dot(meadow.planes[0], point), dot(meadow.planes[1], point), dot(meadow.planes[2], point), dot(meadow.planes[3], point));
    return all(inside >= vec4(-radius));
}

fn keep(blade: Blade, is_curved: bool) {
    if is_curved {
        let slot = atomicAdd(&curved.count, 1u);
        if slot < arrayLength(&curved.blades) {
            curved.blades[slot] = blade;
            atomicMax(&curved.instance_count, slot / COPIES + 1u);
        }
    } else {
        let slot = atomicAdd(&straight.count, 1u);
        if slot < arrayLength(&straight.blades) {
            straight.blades[slot] = blade;
            atomicMax(&straight.instance_count, slot / COPIES + 1u);
        }
    }
}

fn make_blade(tile: u32, candidate: u32) {
    let seed = tiles[tile].seed;
    let bits = hash(seed + candidate);
    let own = unpack4x8unorm(bits);
    let more = unpack4x8unorm(hash(bits));

    // The sequence alone would show its rows, so each is moved by about the gap between the first so many.
    let spread = vec2f(vec2(seed, hash(seed)) + candidate * vec2(3242174889u, 2447445414u)) / 4294967296.0;
    let place = fract(spread + (own.xy - 0.5) * inverseSqrt(f32(candidate + 1u)));
    let ground = ground_at(tile, place);
    let level = tiles[tile].offset + place * meadow.tile_side;
    let rank = (f32(candidate) + 0.5) / meadow.blades_a_tile;
    let from_above = level - meadow.eye.xz;
    if own.z >= ground.cover || rank * dot(from_above, from_above) >= meadow.dense_within * meadow.dense_within {
        return;
    }
    let height = drawn_height(meadow.footing.first_sample, meadow.footing.sample_offset + level * meadow.footing.samples_per_unit);
    let root = vec3(level.x, height, level.y);
    let away = distance(root, meadow.eye);
    let thinning = max(away / meadow.dense_within, 1.0);
    let growth = (1.0 - smoothstep(0.6, 1.0, rank * thinning * thinning)) * (1.0 - smoothstep(0.5, 1.0, away / meadow.range));

    // Blades in one tuft share a height and a hue, and lean out from its middle.
    let in_tufts = place * meadow.tile_side / (TUFT_SIZE * meadow.height) + more.xy - 0.5;
    let tuft = unpack4x8unorm(hash(hash_of_cell(in_tufts) + seed));
    let patchiness = unpack4x8unorm(hash(hash_of_cell(in_tufts / 5.0 + own.wz) + seed));
    let size = meadow.height * growth * mix(0.55, 1.2, own.w) * mix(0.6, 1.45, tuft.x * patchiness.x + 0.25) * mix(0.55, 1.0, ground.cover);

    var blade: Blade;
    let world_from_local = meadow.footing.world_from_local;
    blade.root = (world_from_local * vec4(root, 1.0)).xyz;
    let unit = length(world_from_local[1].xyz);
    if height == NO_GROUND || size <= 0.01 * meadow.height || !is_in_view(blade.root, 1.2 * size * unit) {
        return;
    }

    let at_rest = 0.9 * (fract(in_tufts) - 0.5) + 0.9 * (more.zw - 0.5) + 0.3 * (tuft.zw - 0.5);
    var lean = at_rest + 0.075 * wind_at(meadow.footing.air, level, bits, 90u);
    var previous_lean = at_rest + 0.075 * wind_at(meadow.footing.previous_air, level, bits, 90u);
    for (var index = 0u; index < meadow.bender_count; index++) {
        lean += push_from(meadow.benders[index], root + vec3(0.0, size, 0.0));
        previous_lean += push_from(meadow.previous_benders[index], root + vec3(0.0, size, 0.0));
    }
    blade.tip = (world_from_local * vec4(size * tip_toward(lean), 0.0)).xyz;
    blade.previous_root = (meadow.footing.previous_world_from_local * vec4(root, 1.0)).xyz;
    blade.previous_tip = (meadow.footing.previous_world_from_local * vec4(size * tip_toward(previous_lean), 0.0)).xyz;

    // It turns to face the camera as it gets thin on screen, where it would flicker edge on.
    let across = normalize(vec2(-at_rest.y, at_rest.x) + 1e-4);
    let square_on = normalize(vec2(-from_above.y, from_above.x) + 1e-4);
    let side = across + square_on * sign(dot(across, square_on)) * (thinning - 1.0);
    blade.side = pack4x8snorm(normalize(world_from_local * vec4(side.x, 0.0, side.y, 0.0)));
    blade.up = pack4x8snorm(vec4(normalize((vec4(ground.normal, 0.0) * meadow.footing.local_from_world).xyz), 0.0));
    blade.half_width = 0.5 * meadow.width * unit * thinning * mix(0.7, 1.3, more.x) * sqrt(growth);

    // Far away it has the ground's own colour, so no edge shows where it ends.
    let nearness = 1.0 - smoothstep(0.15, 0.9, away / meadow.range);
    let straw = smoothstep(0.8, 1.0, more.y) + 0.35 * tuft.y;
    let hue = mix(0.88, 1.12, own.x) * mix(vec3(0.95, 1.04, 0.95), vec3(1.4, 1.2, 1.15), straw);
    blade.color = pack4x8unorm(vec4(ground.color * mix(vec3(1.0), hue, nearness), nearness));
    keep(blade, away < meadow.curved_within);
}

@compute @workgroup_size(THREADS)
fn make_blades(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var candidate = thread; candidate < tiles[group.x].candidates; candidate += THREADS) {
        make_blade(group.x, candidate);
    }
}
