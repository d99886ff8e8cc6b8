// Reads the atlas that layout.rs lays out and texel.rs packs. Not for use outside the
// crate: games import `bevy_relief::terrain`.
#define_import_path bevy_relief::terrain_atlas

const TILE_CELLS: i32 = 64;
const SLOT_SIZE: vec2u = vec2(65u, 66u);
const ROOTS_PER_ROW: u32 = 64u;

struct Header {
    // The sample at the origin of the patches' space.
    anchor: vec2i,
    // The last sample; a bounded terrain's first is zero.
    last: vec2i,
    cell_size: vec2f,
    // Far below any ground when there is no water.
    water_level: f32,
    bounded: bool,
}

fn header_texel(atlas: texture_2d<u32>, index: i32) -> vec4u {
    return textureLoad(atlas, vec2(index, 0), 0);
}

fn read_header(atlas: texture_2d<u32>) -> Header {
    let samples = bitcast<vec4i>(header_texel(atlas, 0));
    let lengths = bitcast<vec4f>(header_texel(atlas, 1));
    return Header(samples.xy, samples.zw, lengths.xy, lengths.z, lengths.w != 0.0);
}

// Multiply a world point, with w = 1, by this from the left to get to sample space less the anchor.
fn read_world_to_anchor(atlas: texture_2d<u32>) -> mat3x4f {
    return mat3x4f(
        bitcast<vec4f>(header_texel(atlas, 2)),
        bitcast<vec4f>(header_texel(atlas, 3)),
        bitcast<vec4f>(header_texel(atlas, 4)),
    );
}

// One unit of height, as a world vector.
fn read_up(atlas: texture_2d<u32>) -> vec3f {
    return bitcast<vec4f>(header_texel(atlas, 5)).xyz;
}

// From the terrain's local space to the world.
fn normal_to_world(header: Header, world_to_anchor: mat3x4f, normal: vec3f) -> vec3f {
    return normalize((world_to_anchor * (normal * vec3(header.cell_size.x, 1.0, header.cell_size.y))).xyz);
}

struct Tile {
    first_sample: vec2i,
    // Its texels are 2^level cells apart.
    level: u32,
    // 0 for no tile.
    slot: u32,
}

fn slot_corner(slot: u32) -> vec2u {
    return vec2(slot & 0xffffu, slot >> 16u) * SLOT_SIZE;
}

fn decode_tile(record: vec4u) -> Tile {
    return Tile(bitcast<vec2i>(record.xy), record.z, record.w);
}

fn read_tile(atlas: texture_2d<u32>, slot: u32) -> Tile {
    return decode_tile(textureLoad(atlas, slot_corner(slot) + vec2(0u, SLOT_SIZE.y - 1u), 0));
}

// The finest tile on the GPU that holds a cell.
fn find_tile(atlas: texture_2d<u32>, cell: vec2i) -> Tile {
    var tile: Tile;
    for (var root = 0u; root < ROOTS_PER_ROW * ROOTS_PER_ROW; root++) {
        tile = decode_tile(textureLoad(atlas, vec2(root % ROOTS_PER_ROW, 1u + root / ROOTS_PER_ROW), 0));
        if tile.slot == 0u || all(bitcast<vec2u>(cell - tile.first_sample) < vec2(u32(TILE_CELLS) << tile.level)) {
            break;
        }
    }
    while tile.slot != 0u && tile.level > 0u {
        let children = textureLoad(atlas, slot_corner(tile.slot) + vec2(1u, SLOT_SIZE.y - 1u), 0);
        let quarter = (cell - tile.first_sample) / ((TILE_CELLS / 2) << tile.level);
        let child = children[quarter.x + 2 * quarter.y];
        if child == 0u {
            break;
        }
        tile = read_tile(atlas, child);
    }
    return tile;
}

// The four texels around a point, and the point's place between them, from 0 to 1.
struct Cell {
    north_west: vec4u,
    north_east: vec4u,
    south_west: vec4u,
    south_east: vec4u,
    place: vec2f,
    // The north-west texel, counted within its tile.
    first: vec2u,
}

// `point` is in sample space less the anchor.
fn read_cell(atlas: texture_2d<u32>, header: Header, tile: Tile, point: vec2f) -> Cell {
    let texel = (point - vec2f(tile.first_sample - header.anchor)) / f32(1u << tile.level);
    let first = clamp(floor(texel), vec2(0.0), vec2(f32(TILE_CELLS - 1)));
    let at = slot_corner(tile.slot) + vec2u(first);
    return Cell(
        textureLoad(atlas, at, 0),
        textureLoad(atlas, at + vec2(1u, 0u), 0),
        textureLoad(atlas, at + vec2(0u, 1u), 0),
        textureLoad(atlas, at + vec2(1u, 1u), 0),
        saturate(texel - first),
        vec2u(first),
    );
}

fn texel_height(texel: vec4u) -> f32 {
    return bitcast<f32>(texel.x);
}

fn texel_is_hole(texel: vec4u) -> bool {
    return (texel.y & 1u) != 0u;
}

fn texel_is_at_rim(texel: vec4u) -> bool {
    return (texel.z >> 24u) == 255u;
}

// A vertex's error, over the length of the edge that it halves, in the terrain's units.
fn texel_roughness(texel: vec4u) -> f32 {
    return bitcast<f32>(((texel.z >> 24u) + ((127u - 20u) << 3u)) << 20u);
}

// A normal's x and z; `coarseness` blends toward the parent tile's.
fn texel_tilt(texel: vec4u, coarseness: f32) -> vec2f {
    let own = vec2f(bitcast<vec2i>(vec2(texel.y << 12u, texel.y)) >> vec2(20u)) / 2047.0;
    return mix(own, unpack4x8snorm(texel.z).xy, coarseness);
}

fn normal_from_tilt(tilt: vec2f) -> vec3f {
    return vec3(tilt.x, sqrt(max(1.0 - dot(tilt, tilt), 1e-6)), tilt.y);
}

fn decode_normal(texel: vec4u, coarseness: f32) -> vec3f {
    return normal_from_tilt(texel_tilt(texel, coarseness));
}

fn cell_heights(cell: Cell) -> vec4f {
    return bitcast<vec4f>(vec4(cell.north_west.x, cell.north_east.x, cell.south_west.x, cell.south_east.x));
}

fn bilinear_weights(place: vec2f) -> vec4f {
    let x = vec2(1.0 - place.x, place.x);
    return vec4(x * (1.0 - place.y), x * place.y);
}

// The smooth normal, in the terrain's local space.
fn cell_normal(cell: Cell, coarseness: f32) -> vec3f {
    let tilts = mat4x2f(
        texel_tilt(cell.north_west, coarseness),
        texel_tilt(cell.north_east, coarseness),
        texel_tilt(cell.south_west, coarseness),
        texel_tilt(cell.south_east, coarseness),
    );
    return normal_from_tilt(tilts * bilinear_weights(cell.place));
}

// From -1 on a crest to 1 in a hollow.
fn cell_hollow(cell: Cell) -> f32 {
    let words = vec4(cell.north_west.y, cell.north_east.y, cell.south_west.y, cell.south_east.y);
    return dot(vec4f(bitcast<vec4i>(words << vec4(24u)) >> vec4(25u)), bilinear_weights(cell.place)) / 63.0;
}

// The paint at a point. Vectors of words hold one for each corner of its cell.
struct Paint {
    // A bit for each layer that is painted.
    layers: vec4u,
    // Those layers' weights, which share the word evenly.
    words: vec4u,
    shares: vec4f,
    // A linear colour, multiplied by its cover, and that cover.
    tint: vec4f,
}

fn read_paint(atlas: texture_2d<u32>, tile: Tile, cell: Cell) -> Paint {
    var paint: Paint;
    paint.layers = (vec4(cell.north_west.z, cell.north_east.z, cell.south_west.z, cell.south_east.z) >> vec4(16u)) & vec4(0xffu);
    paint.words = vec4(cell.north_west.w, cell.north_east.w, cell.south_west.w, cell.south_east.w);
    paint.shares = bilinear_weights(cell.place);

    let extras = textureLoad(atlas, slot_corner(tile.slot) + vec2(2u, SLOT_SIZE.y - 1u), 0).xy;
    if extras.x != 0u {
        let north = read_extras(atlas, extras, cell.first);
        let south = read_extras(atlas, extras, cell.first + vec2(0u, 1u));
        paint.layers |= vec4(north.xz, south.xz);
        paint.tint = mat4x4f(decode_tint(north.y), decode_tint(north.w), decode_tint(south.y), decode_tint(south.w)) * paint.shares;
    }
    return paint;
}

// The extras of a tile's texel, and of the next to the east. Those of the tile begin at `corner`.
fn read_extras(atlas: texture_2d<u32>, corner: vec2u, texel: vec2u) -> vec4u {
    let west = textureLoad(atlas, corner + vec2(texel.x / 2u, texel.y), 0);
    let east = textureLoad(atlas, corner + vec2((texel.x + 1u) / 2u, texel.y), 0);
    return select(west, vec4(west.zw, east.xy), texel.x % 2u == 1u);
}

fn decode_tint(word: u32) -> vec4f {
    let roots = unpack4x8unorm(word);
    return roots * roots;
}

// The painted weight of one layer.
fn painted_weight(paint: Paint, layer: u32) -> f32 {
    let bits = vec4u(32.5 / vec4f(max(countOneBits(paint.layers), vec4(2u))));
    let full = (vec4(1u) << bits) - 1u;
    let place = countOneBits(paint.layers & vec4((1u << layer) - 1u));
    let steps = (paint.words >> (place * bits)) & (full * ((paint.layers >> vec4(layer)) & vec4(1u)));
    return dot(vec4f(steps) / vec4f(full), paint.shares);
}
