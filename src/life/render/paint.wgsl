// Paints one pixel of a board's image, and its trail. cpu/painter.rs does the same.

#import bevy_relief::life_cells::{board, load_bits, load_cell, low_bits, occupied}
#import bevy_relief::life_painting::{BLOCK_PIXELS, blocks, first_pixel, painting}
#import bevy_relief::life_tiles::{stack_at, tile_size, tiles}

// A pixel that covers more cells than this each way shows the density of a sample of them.
const MAX_COVERED: u32 = 32u;
// The same for the mean of a table's colours.
const COLOR_SAMPLES: u32 = 4u;
// A trail ends here, so that its block can rest.
const FAINTEST_TRAIL: f32 = 1.0 / 1024.0;

@group(0) @binding(6) var image: texture_storage_2d<rgba16float, write>;
@group(0) @binding(7) var<storage, read> old_trail: array<f32>;
@group(0) @binding(8) var<storage, read_write> trails: array<f32>;
@group(0) @binding(9) var<storage, read> state_colors: array<vec4f>;

fn linear_from_srgb(color: vec3f) -> vec3f {
    return select(pow((color + 0.055) / 1.055, vec3(2.4)), color / 12.92, color <= vec3(0.04045));
}

// The first cell under the pixel at `point`, then their end.
fn covered(point: vec2f) -> vec4u {
    let half = painting.cells_per_pixel / 2.0;
    if half <= 0.5 {
        return vec4(vec2u(point), vec2u(point) + 1u);
    }
    let first = min(vec2u(max(point - half + 0.5, vec2(0.0))), vec2u(point));
    return vec4(first, clamp(vec2u(point + half + 0.5), first + 1u, min(first + MAX_COVERED, board.size)));
}

// Whether these cells lie in stacks that have been counted as empty.
fn is_known_empty(first: vec2u, end: vec2u) -> bool {
    var is_empty = true;
    for (var column = first.x / tile_size().x; column <= (end.x - 1u) / tile_size().x; column++) {
        is_empty &= tiles.stacks[stack_at(column, first.y)].counts[board.side] == 1u;
        is_empty &= tiles.stacks[stack_at(column, end.y - 1u)].counts[board.side] == 1u;
    }
    return is_empty;
}

// The part of these cells that is occupied.
fn density(first: vec2u, end: vec2u) -> f32 {
    if is_known_empty(first, end) {
        return 0.0;
    }
    let row_bits = (end.x - first.x) * board.cell_bits;
    var count = 0u;
    for (var row = first.y; row < end.y; row++) {
        for (var bit = 0u; bit < row_bits; bit += 32u) {
            count += countOneBits(occupied(load_bits(first.x * board.cell_bits + bit, row) & low_bits(row_bits - bit)));
        }
    }
    return f32(count) / f32((end.x - first.x) * (end.y - first.y));
}

fn table_color(first: vec2u, end: vec2u) -> vec4f {
    let samples = min(end - first, vec2(COLOR_SAMPLES));
    var sum = vec4(0.0);
    for (var index = 0u; index < samples.x * samples.y; index++) {
        sum += state_colors[load_cell(first + vec2(index % samples.x, index / samples.x) * (end - first) / samples)];
    }
    return sum / f32(samples.x * samples.y);
}

// The trail that was painted at a point, so that it stays put while the view pans and zooms.
fn trail_before(point: vec2f, index: u32) -> f32 {
    if painting.is_whole == 0u {
        return trails[index];
    }
    let pixel = (point - painting.trail_corner) / painting.trail_cells_per_pixel;
    if any(pixel < vec2(0.0)) || any(pixel >= vec2f(painting.pixels)) {
        return 0.0;
    }
    return old_trail[u32(pixel.y) * painting.pixels.x + u32(pixel.x)];
}

@compute @workgroup_size(64)
fn paint(@builtin(global_invocation_id) id: vec3u) {
    let block = blocks[id.y].listed;
    let pixel = first_pixel(block) + vec2(id.x % BLOCK_PIXELS, id.x / BLOCK_PIXELS);
    if any(pixel >= painting.pixels) {
        return;
    }
    let index = pixel.y * painting.pixels.x + pixel.x;
    let colors = painting.colors;
    let point = painting.corner + (vec2f(pixel) + 0.5) * painting.cells_per_pixel;
    if any(point < vec2(0.0)) || any(point >= vec2f(board.size)) {
        trails[index] = 0.0;
        textureStore(image, pixel, colors.outside);
        return;
    }
    let cells = covered(point);
    if painting.has_table != 0u {
        trails[index] = 0.0;
        textureStore(image, pixel, table_color(cells.xy, cells.zw));
        return;
    }

    var alive = 0.0;
    var dying = 0.0;
    if painting.cells_per_pixel > 1.0 {
        alive = density(cells.xy, cells.zw);
    } else {
        let state = load_cell(cells.xy);
        alive = f32(state == 1u);
        dying = select(0.0, f32(board.states - state) / f32(max(board.states - 2u, 1u)), state > 1u);
    }
    let faded = trail_before(point, index) * painting.trail_kept;
    let trail = select(max(alive, faded), alive, faded < FAINTEST_TRAIL);
    trails[index] = trail;
    if trail > alive {
        atomicStore(&blocks[block].is_fading, 1u);
    }
    let trail_color = vec4(linear_from_srgb(colors.trail_srgb * trail), trail) * f32(colors.fade > 0.0);
    textureStore(image, pixel, max(max(colors.alive * alive, colors.dying * dying * dying), max(trail_color, colors.dead)));
}
