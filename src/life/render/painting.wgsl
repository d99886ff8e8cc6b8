// What one painting of a board's image is given. It paints square blocks of pixels.
#define_import_path bevy_relief::life_painting

const BLOCK_PIXELS: u32 = 32u;

// Linear, except for the trail, which fades in sRGB.
struct Colors {
    alive: vec4f,
    dying: vec4f,
    dead: vec4f,
    outside: vec4f,
    trail_srgb: vec3f,
    fade: f32,
}

// The corners are the cell coordinates of the image's top left, now and when the trail was painted.
struct Painting {
    colors: Colors,
    pixels: vec2u,
    corner: vec2f,
    trail_corner: vec2f,
    cells_per_pixel: f32,
    trail_cells_per_pixel: f32,
    // What is left of the trail after the generations since then.
    trail_kept: f32,
    // Whether every block is painted, with its trail taken from the old one.
    is_whole: u32,
    // Whether the states have a table's colours.
    has_table: u32,
}

struct Block {
    // Whether a pixel's trail has yet to fade.
    is_fading: atomic<u32>,
    // The blocks to paint are listed here, in the first blocks.
    listed: u32,
}

@group(0) @binding(4) var<uniform> painting: Painting;
@group(0) @binding(5) var<storage, read_write> blocks: array<Block>;

fn block_grid() -> vec2u {
    return (painting.pixels + BLOCK_PIXELS - 1u) / BLOCK_PIXELS;
}

fn first_pixel(block: u32) -> vec2u {
    return vec2(block % block_grid().x, block / block_grid().x) * BLOCK_PIXELS;
}
