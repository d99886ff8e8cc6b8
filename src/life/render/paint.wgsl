// Paints one pixel of a board's image, and its trail.

#import bevy_relief::life_cells::{board, load_bits, load_cell, low_bits, occupied, thread_index}

// A pixel that covers more cells than this each way shows the density of a sample of them.
const MAX_COVERED: u32 = 32u;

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
    corner: vec2f,
    trail_corner: vec2f,
    cells_per_pixel: f32,
    trail_cells_per_pixel: f32,
    // What is left of the trail after the generations since then.
    trail_kept: f32,
}

@group(0) @binding(2) var image: texture_storage_2d<rgba16float, write>;
@group(0) @binding(3) var<uniform> painting: Painting;
@group(0) @binding(4) var<storage, read> old_trail: array<f32>;
@group(0) @binding(5) var<storage, read_write> new_trail: array<f32>;

fn linear_from_srgb(color: vec3f) -> vec3f {
    return select(pow((color + 0.055) / 1.055, vec3(2.4)), color / 12.92, color <= vec3(0.04045));
}

// The part of the cells around `point`, under one pixel, that is occupied.
fn density(point: vec2f) -> f32 {
    let half = painting.cells_per_pixel / 2.0;
    let first = min(vec2u(max(point - half + 0.5, vec2(0.0))), vec2u(point));
    let end = clamp(vec2u(point + half + 0.5), first + 1u, min(first + MAX_COVERED, board.size));
    let row_bits = (end.x - first.x) * board.cell_bits;
    var count = 0u;
    for (var row = first.y; row < end.y; row++) {
        for (var bit = 0u; bit < row_bits; bit += 32u) {
            count += countOneBits(occupied(load_bits(first.x * board.cell_bits + bit, row) & low_bits(row_bits - bit)));
        }
    }
    return f32(count) / f32((end.x - first.x) * (end.y - first.y));
}

// The trail that was painted at a point, so that it stays put while the view pans and zooms.
fn trail_before(point: vec2f, size: vec2u) -> f32 {
    let pixel = (point - painting.trail_corner) / painting.trail_cells_per_pixel;
    if any(pixel < vec2(0.0)) || any(pixel >= vec2f(size)) {
        return 0.0;
    }
    return old_trail[u32(pixel.y) * size.x + u32(pixel.x)];
}

@compute @workgroup_size(64)
fn paint(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(image);
    let index = thread_index(id);
    let pixel = vec2(index % size.x, index / size.x);
    if pixel.y >= size.y {
        return;
    }
    let colors = painting.colors;
    let point = painting.corner + (vec2f(pixel) + 0.5) * painting.cells_per_pixel;
    if any(point < vec2(0.0)) || any(point >= vec2f(board.size)) {
        new_trail[index] = 0.0;
        textureStore(image, pixel, colors.outside);
        return;
    }

    var alive = 0.0;
    var dying = 0.0;
    if painting.cells_per_pixel > 1.0 {
        alive = density(point);
    } else {
        let state = load_cell(vec2u(point));
        alive = f32(state == 1u);
        dying = select(0.0, f32(board.states - state) / f32(max(board.states - 2u, 1u)), state > 1u);
    }
    let trail = max(alive, trail_before(point, size) * painting.trail_kept);
    new_trail[index] = trail;
    let trail_color = vec4(linear_from_srgb(colors.trail_srgb * trail), trail) * f32(colors.fade > 0.0);
    textureStore(image, pixel, max(max(colors.alive * alive, colors.dying * dying * dying), max(trail_color, colors.dead)));
}
