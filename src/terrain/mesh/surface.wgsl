// Reads the buffer that surface.rs keeps, which a kernel binds first. Not for use outside the crate.
#define_import_path bevy_relief::drawn_surface

const TABLE_ENTRIES: u32 = 8192u;
const PATCH_CELLS: u32 = 32u;
const SIDE: u32 = PATCH_CELLS + 1u;
const LEVELS: u32 = 25u;
// Where no patch is drawn.
const NO_GROUND: f32 = -1e30;

struct Surface {
    // A patch's first sample, its level plus one, and its place among the heights. Zeros for none.
    table: array<vec4i, TABLE_ENTRIES>,
    heights: array<f32>,
}

@group(0) @binding(0) var<storage, read> surface: Surface;

// `first_entry` in surface.rs has the same hash.
fn find_patch(cell: vec2i, level: u32) -> vec4i {
    let index = cell >> vec2(level + 5u);
    let key = vec3(index << vec2(level + 5u), i32(level) + 1);
    let bits = bitcast<vec2u>(index);
    var place = ((bits.x * 0x9e3779b1u) ^ (bits.y * 0x85ebca77u) ^ (level * 0x2c1b3c6du)) >> 19u;
    var entry = surface.table[place];
    while entry.z != 0 && any(entry.xyz != key) {
        place = (place + 1u) % TABLE_ENTRIES;
        entry = surface.table[place];
    }
    return entry;
}

// In the terrain's units. The point lies `offset` cells from the sample `origin`.
fn drawn_height(origin: vec2i, offset: vec2f) -> f32 {
    let cell = origin + vec2i(floor(offset));
    var entry = vec4(0);
    for (var level = 0u; level < LEVELS && entry.z == 0; level++) {
        entry = find_patch(cell, level);
    }
    if entry.z == 0 {
        return NO_GROUND;
    }
    let point = (vec2f(cell - entry.xy) + fract(offset)) / f32(1u << u32(entry.z - 1));
    let first = min(vec2u(point), vec2(PATCH_CELLS - 1u));
    let place = point - vec2f(first);
    let at = u32(entry.w) * SIDE * SIDE + first.y * SIDE + first.x;
    let north_east = surface.heights[at + 1u];
    let south_west = surface.heights[at + SIDE];

    // The cell's two triangles, as they are cut at full detail.
    let past_diagonal = place.x + place.y - 1.0;
    let corner = surface.heights[select(at, at + SIDE + 1u, past_diagonal > 0.0)];
    let toward = select(place, 1.0 - place.yx, past_diagonal > 0.0);
    return corner + dot(toward, vec2(north_east, south_west) - corner);
}
