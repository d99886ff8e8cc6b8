// Turns flags into work. Each thread takes one stack of tiles.

#import bevy_relief::life_cells::{board, thread_index}
#import bevy_relief::life_tiles::{
    STACK_ROWS, STACK_TILES, TILE_ROWS, bit_span, pack_strip, stack_count, strips, tile_size, tiles, wake_around,
}

// In step_bytes.wgsl.
const TILES_IN_GROUP: u32 = 8u;

// For each texture: the workgroups of a step of bytes from it, in x, y and z, then a spare word.
@group(0) @binding(4) var<storage, read_write> dispatches: array<atomic<u32>, 8>;

// Each strip has margins to work through, which favours long ones. A GPU needs enough threads to fill it, which
// favours short ones.
fn longest_strip() -> u32 {
    let even_share = 1u << firstLeadingBit(max(tiles.last_run / board.wanted_strips, 1u));
    return clamp(even_share, board.strip_tiles.x, board.strip_tiles.y);
}

fn add_strip(strip: u32) {
    let index = atomicAdd(&tiles.plans[board.side].strips, 1u);
    strips[index] = strip;
    if index % TILES_IN_GROUP == 0u {
        let group = index / TILES_IN_GROUP;
        atomicMax(&dispatches[4u * board.side], min(group + 1u, 1024u));
        atomicMax(&dispatches[4u * board.side + 1u], group / 1024u + 1u);
    }
}

fn clear_other_plan(index: u32) {
    let other = 1u - board.side;
    if index < 64u && board.cell_bits > 1u {
        atomicStore(&tiles.plans[other].levels[index], 0u);
    }
    if index == 0u {
        atomicStore(&tiles.plans[other].strips, 0u);
        atomicStore(&tiles.plans[other].tiles, 0u);
        atomicStore(&tiles.plans[other].taken, 0u);
        atomicStore(&dispatches[4u * other], 0u);
        atomicStore(&dispatches[4u * other + 1u], 1u);
    }
}

// Lists the awake tiles as the strips of the next step, and lets them fall asleep unless it wakes them again.
@compute @workgroup_size(64)
fn plan_step(@builtin(global_invocation_id) id: vec3u) {
    let index = thread_index(id);
    clear_other_plan(index);
    if index >= stack_count() {
        return;
    }
    let stack = &tiles.stacks[index];
    let awake = atomicLoad(&(*stack).awake);
    if awake != 0u {
        let level = index / board.columns;
        atomicStore(&(*stack).awake, atomicExchange(&(*stack).awake_later, 0u));
        atomicAnd(&(*stack).blinking, ~awake);
        atomicOr(&(*stack).unpainted, awake);
        (*stack).counts[1u - board.side] = 0u;
        atomicAdd(&tiles.plans[board.side].tiles, countOneBits(awake));
        atomicOr(&tiles.plans[board.side].levels[level], awake);

        let longest = longest_strip();
        for (var left = awake; left != 0u;) {
            let first = countTrailingZeros(left);
            let count = min(countTrailingZeros(~(left >> first)), longest);
            add_strip(pack_strip(index % board.columns, level * STACK_TILES + first, count));
            left &= ~bit_span(first, first + count - 1u);
        }
    }
}

// An edited tile is not what the step before gave, so its next step proves nothing. It and those around run twice.
fn wake_tiles(index: u32, edited: u32) {
    let corner = vec2(index % board.columns * tile_size().x, index / board.columns * STACK_ROWS);
    let first = corner + vec2(0u, countTrailingZeros(edited) * TILE_ROWS);
    let end = corner + vec2(tile_size().x, (firstLeadingBit(edited) + 1u) * TILE_ROWS);
    wake_around(first, min(end, board.size) - 1u, true);
    atomicOr(&tiles.stacks[index].unpainted, edited);
    tiles.stacks[index].counts = array(0u, 0u);
}

@compute @workgroup_size(64)
fn wake_edited(@builtin(global_invocation_id) id: vec3u) {
    if thread_index(id) < stack_count() {
        let edited = atomicExchange(&tiles.stacks[thread_index(id)].edited, 0u);
        if edited != 0u {
            wake_tiles(thread_index(id), edited);
        }
    }
}

@compute @workgroup_size(64)
fn wake_all(@builtin(global_invocation_id) id: vec3u) {
    if thread_index(id) < stack_count() {
        wake_tiles(thread_index(id), 0xffffffffu);
    }
}
