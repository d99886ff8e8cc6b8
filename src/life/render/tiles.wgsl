// Which parts of a board have anything to do. A tile is 8 rows of one column of texels.
//
// A step goes from one texture into the other, which still holds the board as it was before the last step. In a
// tile that is empty, still or blinking, that is what the step would write. So a step runs only the tiles that the
// last one, or an edit, has woken.
#define_import_path bevy_relief::life_tiles

#import bevy_relief::life_cells::board

const TILE_ROWS: u32 = 8u;
const STACK_TILES: u32 = 32u;
const STACK_ROWS: u32 = 256u;

// The tiles above each other whose flags are the bits of one word.
struct Stack {
    // To run in the next step, and in the one after it.
    awake: atomic<u32>,
    awake_later: atomic<u32>,
    // Edited, and yet to wake those around.
    edited: atomic<u32>,
    // Not the same in both textures, so that each step changes their picture even while they sleep.
    blinking: atomic<u32>,
    unpainted: atomic<u32>,
    // For each texture: its live cells plus 1, or 0 if they must be counted.
    counts: array<u32, 2>,
}

// What the plan of a step found. There is one for each texture, and planning clears the other.
struct Plan {
    strips: atomic<u32>,
    tiles: atomic<u32>,
    // How many strips the fast path's threads have helped themselves to.
    taken: atomic<u32>,
    // For each level of stacks: the tiles that run in any column.
    levels: array<atomic<u32>, 64>,
}

struct Tiles {
    plans: array<Plan, 2>,
    // How many the fast path's last step ran.
    last_run: u32,
    // Level by level.
    stacks: array<Stack>,
}

@group(0) @binding(2) var<storage, read_write> tiles: Tiles;
// What a step runs: each is a column, a first tile and a number of tiles. See `pack_strip`.
@group(0) @binding(3) var<storage, read_write> strips: array<u32>;

// Tiles of one stack that follow each other.
struct Strip {
    column: u32,
    first_row: u32,
    end_row: u32,
}

fn pack_strip(column: u32, first_tile: u32, count: u32) -> u32 {
    return column | (first_tile << 12u) | (count << 24u);
}

// Has no rows past the plan's end.
fn planned_strip(index: u32) -> Strip {
    let packed = select(0u, strips[index], index < atomicLoad(&tiles.plans[board.side].strips));
    let first_row = ((packed >> 12u) & 0xfffu) * TILE_ROWS;
    return Strip(packed & 0xfffu, first_row, min(first_row + (packed >> 24u) * TILE_ROWS, board.size.y));
}

fn stack_count() -> u32 {
    return board.columns * ((board.size.y + STACK_ROWS - 1u) / STACK_ROWS);
}

fn stack_at(column: u32, row: u32) -> u32 {
    return row / STACK_ROWS * board.columns + column;
}

// The bit of a row's tile in its stack.
fn tile_bit(row: u32) -> u32 {
    return 1u << (row / TILE_ROWS % STACK_TILES);
}

// The bits from `first` to `last`.
fn bit_span(first: u32, last: u32) -> u32 {
    return (0xffffffffu << first) & (0xffffffffu >> (31u - last));
}

fn tile_size() -> vec2u {
    return vec2(128u / board.cell_bits, TILE_ROWS);
}

// Wakes the tiles within the rule's reach of the cells from `first` to `last`. It wraps even at dead edges,
// which does no harm.
fn wake_around(first: vec2u, last: vec2u, twice: bool) {
    let ring = (board.size + tile_size() - 1u) / tile_size();
    let goes_round = last - first + 2u * board.reach + tile_size() >= board.size;
    let start = select((first + board.size - board.reach) % board.size / tile_size(), vec2(0u), goes_round);
    let end = (last + board.reach) % board.size / tile_size();
    let count = select((end + ring - start) % ring + 1u, ring, goes_round);

    var tile = start.y;
    for (var left = count.y; left > 0u;) {
        let taken = min(left, min(STACK_TILES - tile % STACK_TILES, ring.y - tile));
        let bits = bit_span(tile % STACK_TILES, tile % STACK_TILES + taken - 1u);
        for (var column = start.x; column < start.x + count.x; column++) {
            let stack = tile / STACK_TILES * ring.x + select(column, column - ring.x, column >= ring.x);
            atomicOr(&tiles.stacks[stack].awake, bits);
            if twice {
                atomicOr(&tiles.stacks[stack].awake_later, bits);
            }
        }
        left -= taken;
        tile = select(tile + taken, 0u, tile + taken == ring.y);
    }
}

// The same for the set bits of a column's texels, in these rows.
fn wake_around_bits(column: u32, bits: vec4u, first_row: u32, last_row: u32) {
    let is_set = bits != vec4(0u);
    let offsets = vec4(0u, 32u, 64u, 96u);
    let firsts = select(vec4(127u), offsets + countTrailingZeros(bits), is_set);
    let lasts = select(vec4(0u), offsets + 31u - countLeadingZeros(bits), is_set);
    let first = 128u * column + min(min(firsts.x, firsts.y), min(firsts.z, firsts.w));
    let last = 128u * column + max(max(lasts.x, lasts.y), max(lasts.z, lasts.w));
    wake_around(vec2(first / board.cell_bits, first_row), vec2(last / board.cell_bits, last_row), false);
}
