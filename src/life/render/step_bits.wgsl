// The fast path: one bit for each cell, and 32 cells in each operation.
//
// A thread walks down a strip that is one texel wide, with 16 cells of margin on each side. Each
// generation keeps its last two rows in registers and feeds the next, so eight generations cost
// one read and one write. Wrong cells creep in from the margin's ends, one for each generation.
// With BIRTHS and SURVIVALS defined it runs eight generations of that rule; otherwise one.

#import bevy_relief::life_cells::{bits_before, board, load_bits, load_texel, texel_position, thread_index}

@group(0) @binding(2) var next_cells: texture_storage_2d<rgba32uint, write>;
// The rows that each thread keeps, in x.
@group(0) @binding(3) var<uniform> strip: vec4u;

#ifdef BIRTHS
const GENERATIONS: i32 = 8;

fn totals() -> vec2u {
    return vec2(#{BIRTHS}u, #{SURVIVALS}u);
}
#else
const GENERATIONS: i32 = 1;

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

@compute @workgroup_size(64)
fn step_bits(@builtin(global_invocation_id) id: vec3u) {
    let column = thread_index(id) % board.columns;
    let first = i32(thread_index(id) / board.columns * strip.x);
    let height = i32(board.size.y);
    if first >= height {
        return;
    }
    let end = min(first + i32(strip.x), height);
    let own_bits = bits_before(board.size.x, column);
    let inside = with_margins(select(0xffffffffu, 0u, column == 0u), own_bits, bits_before(board.size.x, column + 1u).x);

    var history_a: History;
    var history_b: History;
    var history_c: History;
    var history_d: History;
    var history_e: History;
    var history_f: History;
    var history_g: History;
    var history_h: History;
    var source = u32(first + GENERATIONS * (height - 1)) % board.size.y;
    for (var y = first - GENERATIONS; y < end + GENERATIONS; y++) {
        var row = bounded(load_row(column, source), y, inside);
        source = select(source + 1u, 0u, source + 1u == board.size.y);
        // Written out, since WGSL cannot ask for a loop to be unrolled.
        row = advance(&history_a, row, y - 1, inside);
#ifdef BIRTHS
        row = advance(&history_b, row, y - 2, inside);
        row = advance(&history_c, row, y - 3, inside);
        row = advance(&history_d, row, y - 4, inside);
        row = advance(&history_e, row, y - 5, inside);
        row = advance(&history_f, row, y - 6, inside);
        row = advance(&history_g, row, y - 7, inside);
        row = advance(&history_h, row, y - 8, inside);
#endif
        if y - GENERATIONS >= first {
            textureStore(next_cells, texel_position(column, u32(y - GENERATIONS)), without_margins(row) & own_bits);
        }
    }
}
