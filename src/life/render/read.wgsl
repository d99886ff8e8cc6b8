// Gathers what the game asks about a board into a buffer.

#import bevy_relief::life_cells::{board, load_bits, load_texel, low_bits, occupied, thread_index}

struct Rect {
    first: vec2u,
    size: vec2u,
}

@group(0) @binding(2) var<storage, read> rect: Rect;
@group(0) @binding(3) var<storage, read_write> output: array<atomic<u32>>;

const ROWS_COUNTED_BY_A_THREAD: u32 = 32u;

@compute @workgroup_size(64)
fn count_cells(@builtin(global_invocation_id) id: vec3u) {
    let column = thread_index(id) % board.columns;
    let first = thread_index(id) / board.columns * ROWS_COUNTED_BY_A_THREAD;
    var counts = vec4(0u);
    for (var row = first; row < min(first + ROWS_COUNTED_BY_A_THREAD, board.size.y); row++) {
        let texel = load_texel(column, row);
        counts += countOneBits(vec4(occupied(texel.x), occupied(texel.y), occupied(texel.z), occupied(texel.w)));
    }
    atomicAdd(&output[0], dot(counts, vec4(1u)));
}

// One word for each thread. Each row of the rectangle starts a word.
@compute @workgroup_size(64)
fn read_rect(@builtin(global_invocation_id) id: vec3u) {
    let row_bits = rect.size.x * board.cell_bits;
    let stride = (row_bits + 31u) / 32u;
    let index = thread_index(id);
    if index < stride * rect.size.y {
        let bit = index % stride * 32u;
        atomicStore(&output[index], load_bits(rect.first.x * board.cell_bits + bit, rect.first.y + index / stride) & low_bits(row_bits - bit));
    }
}
