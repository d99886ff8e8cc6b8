// Lists the blocks of an image that can have changed. Each thread takes one.

#import bevy_relief::life_cells::{board, thread_index}
#import bevy_relief::life_painting::{BLOCK_PIXELS, block_grid, blocks, first_pixel, painting}
#import bevy_relief::life_tiles::{STACK_TILES, bit_span, tile_size, tiles}

// The workgroups of the painting. There is a row of them for each block.
@group(0) @binding(6) var<storage, read_write> dispatch: array<atomic<u32>, 3>;

fn has_new_cells(block: u32) -> bool {
    let pixels = vec4f(vec4(first_pixel(block), min(first_pixel(block) + BLOCK_PIXELS, painting.pixels)));
    // A cell more on each side allows for rounding.
    let cells = painting.corner.xyxy + pixels * painting.cells_per_pixel + vec4(-1.0, -1.0, 1.0, 1.0);
    let span = vec4u(clamp(cells, vec4(0.0), vec4f(board.size.xyxy - 1u))) / tile_size().xyxy;
    var changed = 0u;
    for (var level = span.y / STACK_TILES; level <= span.w / STACK_TILES; level++) {
        let top = level * STACK_TILES;
        let under = bit_span(max(span.y, top) - top, min(span.w - top, STACK_TILES - 1u));
        for (var column = span.x; column <= span.z; column++) {
            let stack = &tiles.stacks[level * board.columns + column];
            changed |= under & (atomicLoad(&(*stack).unpainted) | atomicLoad(&(*stack).blinking));
        }
    }
    return changed != 0u;
}

@compute @workgroup_size(64)
fn plan_paint(@builtin(global_invocation_id) id: vec3u) {
    let block = thread_index(id);
    if block >= block_grid().x * block_grid().y {
        return;
    }
    if atomicExchange(&blocks[block].is_fading, 0u) != 0u || painting.is_whole != 0u || has_new_cells(block) {
        blocks[atomicAdd(&dispatch[1], 1u)].listed = block;
    }
}
