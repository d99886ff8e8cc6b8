// Gathers what the game asks about a board into a buffer.

#import bevy_relief::life_cells::{board, load_bits, load_texel, low_bits, occupied, thread_index}
#import bevy_relief::life_tiles::{STACK_ROWS, stack_count, tiles}

struct Rect {
    first: vec2u,
    size: vec2u,
}

@group(0) @binding(4) var<storage, read> rect: Rect;
@group(0) @binding(5) var<storage, read_write> output: array<atomic<u32>>;

fn count_stack(index: u32) -> u32 {
    let first = index / board.columns * STACK_ROWS;
    var counts = vec4(0u);
    for (var row = first; row < min(first + STACK_ROWS, board.size.y); row++) {
        let texel = load_texel(index % board.columns, row);
        counts += countOneBits(vec4(occupied(texel.x), occupied(texel.y), occupied(texel.z), occupied(texel.w)));
    }
    return dot(counts, vec4(1u));
}

// Adds up the population and the awake tiles. Each thread takes a stack, and counts it only if it has changed.
@compute @workgroup_size(64)
fn count_cells(@builtin(global_invocation_id) id: vec3u) {
    if thread_index(id) >= stack_count() {
        return;
    }
    let stack = &tiles.stacks[thread_index(id)];
    if (*stack).counts[board.side] == 0u {
        (*stack).counts[board.side] = count_stack(thread_index(id)) + 1u;
    }
    atomicAdd(&output[0], (*stack).counts[board.side] - 1u);
    atomicAdd(&output[1], countOneBits(atomicLoad(&(*stack).awake)));
    // The count follows a frame's last painting.
    atomicStore(&(*stack).unpainted, 0u);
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
