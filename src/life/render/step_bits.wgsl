// The fast path: one bit for each cell, and 32 cells in each operation.
//
// A thread walks down a strip that is one texel wide, with 16 cells of margin on each side. Each
// generation keeps its last two rows in registers and feeds the next, so nine generations cost
// one read and one write. Wrong cells creep in from the margin's ends, one for each generation.
// With BIRTHS and SURVIVALS defined it runs nine generations of that rule; otherwise one.
//
// Both numbers are odd, so wherever cells repeat every second generation, the two textures hold the two phases
// whichever step came last. Cells that do not repeat wake their surroundings.

#import bevy_relief::life_cells::{bits_before, board, load_bits, load_texel, texel_position}
#import bevy_relief::life_tiles::{Strip, planned_strip, stack_at, tile_bit, tiles, wake_around_bits}

@group(0) @binding(4) var next_cells: texture_storage_2d<rgba32uint, write>;

const THREADS: u32 = #{THREADS}u;

#ifdef BIRTHS
const GENERATIONS: i32 = 9;

fn totals() -> vec2u {
    return vec2(#{BIRTHS}u, #{SURVIVALS}u);
}
#else
// The second is only compared.
const GENERATIONS: i32 = 2;

fn totals() -> vec2u {
    return board.totals;
}
#endif

// 160 cells: the margin, a texel, and the margin again.
struct Row {
    head: vec4u,
    tail: u32,
}

struct History {
    above: Row,
    middle: Row,
}

fn with_margins(west: u32, texel: vec4u, east: u32) -> Row {
    return Row((vec4(west, texel.xyz) >> vec4(16u)) | (texel << vec4(16u)), (texel.w >> 16u) | (east << 16u));
}

fn without_margins(row: Row) -> vec4u {
    return (row.head >> vec4(16u)) | (vec4(row.head.yzw, row.tail) << vec4(16u));
}

#ifdef WRAP_ANYWHERE
// 32 cells from `first` on, going round the board as often as that takes.
fn load_wrapped(first: u32, row: u32) -> u32 {
    var word = 0u;
    var x = first % board.size.x;
    for (var filled = 0u; filled < 32u; x = 0u) {
        word |= load_bits(x, row) << filled;
        filled += board.size.x - x;
    }
    return word;
}
#endif

fn load_row(column: u32, row: u32) -> Row {
    let last = board.columns - 1u;
#ifdef WRAP_ANYWHERE
    if column == 0u || 128u * column + 144u > board.size.x {
        let first = 128u * column + 16u * board.size.x - 16u;
        let head = vec4(load_wrapped(first, row), load_wrapped(first + 32u, row), load_wrapped(first + 64u, row), load_wrapped(first + 96u, row));
        return Row(head, load_wrapped(first + 128u, row));
    }
#endif
    let west = load_texel(select(column - 1u, last, column == 0u), row).w;
    let east = load_texel(select(column + 1u, 0u, column == last), row).x;
    return with_margins(west, load_texel(column, row), east);
}

// `low` where `chooser` is 0, and `high` where it is 1. With a constant rule, most of these fold away.
fn choose(chooser: u32, low: u32, high: u32) -> u32 {
    return (low & ~chooser) | (high & chooser);
}

// The next state of cells whose 3 x 3 block holds `total` live cells.
fn outcome(alive: u32, total: u32) -> u32 {
    let born = (totals().x >> min(total, 8u)) & 1u;
    let survives = (totals().y >> (max(total, 1u) - 1u)) & 1u;
    // No live cell has a total of 0, and no dead cell one of 9.
    return choose(alive, 0u - select(born, survives, total == 9u), 0u - select(survives, born, total == 0u));
}

// The sum of three bits: its ones, then its twos.
fn add(a: u32, b: u32, c: u32) -> vec2u {
    return vec2(a ^ b ^ c, (a & b) | ((a ^ b) & c));
}

// `own` is the sum of each column of three cells; `west` and `east` are the words beside it.
fn next_word(alive: u32, west: vec2u, own: vec2u, east: vec2u) -> u32 {
    let left = (own << vec2(1u)) | (west >> vec2(31u));
    let right = (own >> vec2(1u)) | (east << vec2(31u));
    let low = add(left.x, own.x, right.x);
    let high = add(left.y, own.y, right.y);
    let ones = low.x;
    let twos = low.y ^ high.x;
    let fours = (low.y & high.x) ^ high.y;
    let eights = low.y & high.x & high.y;
    let below_four = choose(twos, choose(ones, outcome(alive, 0u), outcome(alive, 1u)), choose(ones, outcome(alive, 2u), outcome(alive, 3u)));
    let from_four = choose(twos, choose(ones, outcome(alive, 4u), outcome(alive, 5u)), choose(ones, outcome(alive, 6u), outcome(alive, 7u)));
    return choose(eights, choose(fours, below_four, from_four), choose(ones, outcome(alive, 8u), outcome(alive, 9u)));
}

// Clears the cells of row `y` that lie beyond a dead edge.
fn bounded(row: Row, y: i32, inside: Row) -> Row {
#ifdef DEAD_EDGES
    let keep = select(0u, 0xffffffffu, u32(y) < board.size.y);
    return Row(row.head & inside.head & vec4(keep), row.tail & inside.tail & keep);
#else
    return row;
#endif
}

// Takes in the row under row `y`, and returns row `y` of the next generation.
fn advance(history: ptr<function, History>, below: Row, y: i32, inside: Row) -> Row {
    let above = (*history).above;
    let middle = (*history).middle;
    *history = History(middle, below);
    let first = add(above.head.x, middle.head.x, below.head.x);
    let second = add(above.head.y, middle.head.y, below.head.y);
    let third = add(above.head.z, middle.head.z, below.head.z);
    let fourth = add(above.head.w, middle.head.w, below.head.w);
    let fifth = add(above.tail, middle.tail, below.tail);
    let head = vec4(
        next_word(middle.head.x, vec2(0u), first, second),
        next_word(middle.head.y, first, second, third),
        next_word(middle.head.z, second, third, fourth),
        next_word(middle.head.w, third, fourth, fifth),
    );
    return bounded(Row(head, next_word(middle.tail, fourth, fifth, vec2(0u))), y, inside);
}

// The cells of a strip that differ from two generations before: which in a row, and between which rows.
struct Restless {
    bits: vec4u,
    first_row: i32,
    last_row: i32,
}

fn difference(a: Row, b: Row) -> vec4u {
    return without_margins(Row(a.head ^ b.head, a.tail ^ b.tail));
}

fn is_in(strip: Strip, y: i32) -> bool {
    return y >= i32(strip.first_row) && y < i32(strip.end_row);
}

fn note(restless: Restless, bits: vec4u, strip: Strip, y: i32) -> Restless {
    let counts = is_in(strip, y) && any(bits != vec4(0u));
    return Restless(
        restless.bits | select(vec4(0u), bits, counts),
        select(restless.first_row, min(restless.first_row, y), counts),
        select(restless.last_row, max(restless.last_row, y), counts),
    );
}

fn step_strip(strip: Strip) {
    let column = strip.column;
    let own_bits = bits_before(board.size.x, column);
    let inside = with_margins(select(0xffffffffu, 0u, column == 0u), own_bits, bits_before(board.size.x, column + 1u).x);

    // Each holds two rows of the generation that its `advance` takes in.
    var history_a: History;
    var history_b: History;
    var history_c: History;
    var history_d: History;
    var history_e: History;
    var history_f: History;
    var history_g: History;
    var history_h: History;
    var history_i: History;
    var restless = Restless(vec4(0u), i32(strip.end_row), 0);
    var blinking = 0u;
    var source = (strip.first_row + u32(GENERATIONS) * (board.size.y - 1u)) % board.size.y;
    for (var y = i32(strip.first_row) - GENERATIONS; y < i32(strip.end_row) + GENERATIONS; y++) {
        var row = bounded(load_row(column, source), y, inside);
        source = select(source + 1u, 0u, source + 1u == board.size.y);
        // Written out, since WGSL cannot ask for a loop to be unrolled.
        let start = history_a.above;
        row = advance(&history_a, row, y - 1, inside);
        row = advance(&history_b, row, y - 2, inside);
        restless = note(restless, difference(row, start) & own_bits, strip, y - 2);
#ifdef BIRTHS
        row = advance(&history_c, row, y - 3, inside);
        row = advance(&history_d, row, y - 4, inside);
        row = advance(&history_e, row, y - 5, inside);
        row = advance(&history_f, row, y - 6, inside);
        row = advance(&history_g, row, y - 7, inside);
        let seventh = history_h.above;
        row = advance(&history_h, row, y - 8, inside);
        let written = advance(&history_i, row, y - 9, inside);
        restless = note(restless, difference(written, seventh) & own_bits, strip, y - 9);
        let other_phase = history_i.above;
#else
        let written = history_b.above;
        let other_phase = start;
#endif
        if is_in(strip, y - GENERATIONS) {
            let written_row = u32(y - GENERATIONS);
            textureStore(next_cells, texel_position(column, written_row), without_margins(written) & own_bits);
            blinking |= select(0u, tile_bit(written_row), any((difference(written, other_phase) & own_bits) != vec4(0u)));
        }
    }

    atomicOr(&tiles.stacks[stack_at(column, strip.first_row)].blinking, blinking);
    if any(restless.bits != vec4(0u)) {
        wake_around_bits(column, restless.bits, u32(restless.first_row), u32(restless.last_row));
    }
}

// Enough threads to fill the device help themselves to strips, so the dispatch need not wait for the plan's count.
// Each takes no more than its share, since a software device ends a thread's loops after 65535 turns.
@compute @workgroup_size(THREADS)
fn step_bits(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let plan = &tiles.plans[board.side];
    if id.x == 0u {
        tiles.last_run = atomicLoad(&(*plan).tiles);
    }
    let count = atomicLoad(&(*plan).strips);
    for (var taken_by_all = 0u; taken_by_all < count; taken_by_all += groups.x * THREADS) {
        if atomicLoad(&(*plan).taken) >= count {
            break;
        }
        let strip = planned_strip(atomicAdd(&(*plan).taken, 1u));
        if strip.end_row > 0u {
            step_strip(strip);
        }
    }
}
