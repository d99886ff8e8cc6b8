// One generation of the rules whose cells are bytes. Each thread steps one texel of an awake tile.

#import bevy_relief::life_cells::{bits_before, board, load_cell, load_texel, low_bits, pick_word, texel_position, thread_index}
#import bevy_relief::life_tiles::{
    STACK_ROWS, TILE_ROWS, planned_strip, stack_at, tile_bit, tiles, wake_around_bits,
}

@group(0) @binding(4) var next_cells: texture_storage_2d<rgba32uint, write>;
// Each entry point says what this holds.
@group(0) @binding(5) var<storage, read> rule: array<u32>;
// For each texel, the bits that its last step flipped. A step cannot read the texture that it writes, but if it
// flips the same bits again, it has written what was there.
@group(0) @binding(6) var<storage, read_write> flips: array<vec4u>;
// See `sum_rows`.
@group(0) @binding(7) var<storage, read_write> sums: array<u32>;

const CELLS_IN_TEXEL: u32 = 16u;

// The texel's column and row. Past the plan's end, the row is beyond the board.
fn planned_texel(id: vec3u) -> vec2u {
    let strip = planned_strip(thread_index(id) / TILE_ROWS);
    let row = strip.first_row + thread_index(id) % TILE_ROWS;
    return vec2(strip.column, select(board.size.y, row, row < strip.end_row));
}

fn finish(place: vec2u, texel: vec4u, unbounded: vec4u) {
    let next = unbounded & bits_before(board.size.x, place.x);
    textureStore(next_cells, texel_position(place.x, place.y), next);
    let index = place.y * board.columns + place.x;
    let flipped = texel ^ next;
    let news = flipped ^ flips[index];
    if any(news != vec4(0u)) {
        flips[index] = flipped;
        wake_around_bits(place.x, news, place.y, place.y);
    }
    if any(flipped != vec4(0u)) {
        atomicOr(&tiles.stacks[stack_at(place.x, place.y)].blinking, tile_bit(place.y));
    }
}

// A coordinate within the rule's reach of the board goes round, or becomes `size` beyond a dead edge.
fn across_edge(coordinate: i32, size: u32) -> u32 {
    return select(min(u32(coordinate), size), (u32(coordinate) + board.reach * size) % size, board.wraps != 0u);
}

fn state_at(x: i32, row: u32) -> u32 {
    let column = across_edge(x, board.size.x);
    return select(0u, load_cell(vec2(min(column, board.size.x - 1u), row)), column < board.size.x);
}

// A texel with the cell to either side. That in the east follows the board's last cell, which may be in the texel.
struct Span {
    west: u32,
    texel: vec4u,
    east: u32,
}

fn width_of(column: u32) -> u32 {
    return min(CELLS_IN_TEXEL, board.size.x - column * CELLS_IN_TEXEL);
}

fn load_span(column: u32, y: i32) -> Span {
    let row = across_edge(y, board.size.y);
    if row == board.size.y {
        return Span();
    }
    let first = column * CELLS_IN_TEXEL;
    return Span(state_at(i32(first) - 1, row), load_texel(column, row), state_at(i32(first + width_of(column)), row));
}

// Drops a texel's first cell, and appends one.
fn shifted(texel: vec4u, last: u32) -> vec4u {
    return (texel >> vec4(8u)) | (vec4(texel.yzw, last) << vec4(24u));
}

fn states_of(word: u32) -> vec4u {
    return (vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(255u);
}

fn alive_in_word(word: u32) -> u32 {
    return dot(vec4u(states_of(word) == vec4(1u)), vec4(1u, 2u, 4u, 8u));
}

// One bit for each cell that is in state 1.
fn alive_in(texel: vec4u) -> u32 {
    return alive_in_word(texel.x) | (alive_in_word(texel.y) << 4u) | (alive_in_word(texel.z) << 8u) | (alive_in_word(texel.w) << 12u);
}

// A cell that does not live on passes through each further state before it is dead.
fn next_word(word: u32, lives: vec4<bool>) -> u32 {
    let states = states_of(word);
    let older = select(states + 1u, vec4(0u), (states == vec4(0u)) | (states + 1u == vec4(board.states)));
    return dot(select(older, vec4(1u), lives & (states <= vec4(1u))), vec4(1u, 0x100u, 0x10000u, 0x1000000u));
}

fn alive_in_span(span: Span, column: u32) -> u32 {
    return u32(span.west == 1u) | (alive_in(span.texel) << 1u) | (u32(span.east == 1u) << (width_of(column) + 1u));
}

// `rows` start at the cell to the west.
fn block_lives(rows: vec3u) -> bool {
    let block = dot(rows & vec3(7u), vec3(1u, 8u, 64u));
    return ((pick_word(board.table[block / 128u], block / 32u) >> (block % 32u)) & 1u) == 1u;
}

fn next_by_blocks(word: u32, rows: vec3u) -> u32 {
    return next_word(word, vec4(block_lives(rows), block_lives(rows >> vec3(1u)), block_lives(rows >> vec3(2u)), block_lives(rows >> vec3(3u))));
}

// Looks each 3 x 3 neighbourhood up in the board's table.
@compute @workgroup_size(64)
fn step_blocks(@builtin(global_invocation_id) id: vec3u) {
    let place = planned_texel(id);
    if place.y >= board.size.y {
        return;
    }
    let middle = load_span(place.x, i32(place.y));
    let rows = vec3(
        alive_in_span(load_span(place.x, i32(place.y) - 1), place.x),
        alive_in_span(middle, place.x),
        alive_in_span(load_span(place.x, i32(place.y) + 1), place.x),
    );
    let next = vec4(
        next_by_blocks(middle.texel.x, rows),
        next_by_blocks(middle.texel.y, rows >> vec3(4u)),
        next_by_blocks(middle.texel.z, rows >> vec3(8u)),
        next_by_blocks(middle.texel.w, rows >> vec3(12u)),
    );
    finish(place, middle.texel, next);
}

// Walks a rule table's tree for each cell. The rule is the root, the tree's depth, a place for each of nine
// depths, and then the branches: see `Tree` in tree.rs.
@compute @workgroup_size(64)
fn step_tree(@builtin(global_invocation_id) id: vec3u) {
    let place = planned_texel(id);
    if place.y >= board.size.y {
        return;
    }
    var above = load_span(place.x, i32(place.y) - 1);
    var middle = load_span(place.x, i32(place.y));
    var below = load_span(place.x, i32(place.y) + 1);
    let texel = middle.texel;

    // The cell's block, as three bytes for each row. It slides east, and eats the spans.
    var block = (vec3(above.west, middle.west, below.west) << vec3(8u)) | (vec3(above.texel.x, middle.texel.x, below.texel.x) << vec3(16u));
    var next = vec4(0u);
    for (var cell = 0u; cell < CELLS_IN_TEXEL; cell++) {
        above.texel = shifted(above.texel, 0u);
        middle.texel = shifted(middle.texel, 0u);
        below.texel = shifted(below.texel, 0u);
        let own = vec3(above.texel.x, middle.texel.x, below.texel.x) & vec3(255u);
        let east = select(own, vec3(above.east, middle.east, below.east), cell + 1u == width_of(place.x));
        block = ((block >> vec3(8u)) & vec3(0xffffu)) | (east << vec3(16u));

        var node = rule[0];
        for (var depth = 0u; depth < rule[1]; depth++) {
            let asked = rule[2u + depth];
            let row = select(select(block.x, block.y, asked >= 3u), block.z, asked >= 6u);
            node = rule[11u + node + ((row >> (asked % 3u * 8u)) & 255u)];
        }
        next = shifted(next, node);
    }
    finish(place, texel, next);
}

fn is_row_needed(row: u32) -> bool {
    var needed = 0u;
    for (var y = i32(row) - i32(board.reach); y <= i32(row + board.reach); y++) {
        let other = across_edge(y, board.size.y);
        needed |= atomicLoad(&tiles.plans[board.side].levels[other / STACK_ROWS]) & tile_bit(other);
    }
    return needed != 0u;
}

// Each thread takes a row, if an awake tile is within reach of it. For each texel it notes which cells are alive
// in the low half of a word, and how many are before them in the high half. A last word has the row's total.
@compute @workgroup_size(64)
fn sum_rows(@builtin(global_invocation_id) id: vec3u) {
    let row = thread_index(id);
    if row < board.size.y && is_row_needed(row) {
        let first = row * (board.columns + 1u);
        var sum = 0u;
        for (var column = 0u; column < board.columns; column++) {
            let alive = alive_in(load_texel(column, row));
            sums[first + column] = (sum << 16u) | alive;
            sum += countOneBits(alive);
        }
        sums[first + board.columns] = sum;
    }
}

// How many of a row's cells are alive before `x`, and which of the 16 from there on. On a torus the row repeats,
// and the count may wrap: only differences of counts are used.
fn running_sum(x: i32, row: u32) -> vec2u {
    let first = row * (board.columns + 1u);
    let total = sums[first + board.columns];
    let wraps = board.wraps != 0u;
    if !wraps && x >= i32(board.size.x) {
        return vec2(total, 0u);
    }
    let from_far_west = u32(x) + board.reach * board.size.x;
    let laps = select(0u, from_far_west / board.size.x, wraps);
    var at = select(u32(max(x, 0)), from_far_west % board.size.x, wraps);
    var word = sums[first + at / CELLS_IN_TEXEL];
    let before = laps * total + (word >> 16u) + countOneBits(word & low_bits(at % CELLS_IN_TEXEL));

    var alive = 0u;
    for (var filled = select(u32(max(-x, 0)), 0u, wraps); filled < CELLS_IN_TEXEL;) {
        alive |= ((word & 0xffffu) >> (at % CELLS_IN_TEXEL)) << filled;
        let taken = min(CELLS_IN_TEXEL - at % CELLS_IN_TEXEL, board.size.x - at);
        at = select(at + taken, 0u, at + taken == board.size.x);
        filled = select(filled + taken, CELLS_IN_TEXEL, at == 0u && !wraps);
        word = sums[first + at / CELLS_IN_TEXEL];
    }
    return vec2(before, alive);
}

// The counts of four cells in one row of their neighbourhoods, which reaches from `west` up to `east`.
fn counts_between(west: vec2u, east: vec2u, first_cell: u32) -> vec4u {
    let earlier = (vec4(1u, 2u, 4u, 8u) << vec4(first_cell)) - 1u;
    return east.x - west.x + countOneBits(vec4(east.y) & earlier) - countOneBits(vec4(west.y) & earlier);
}

fn next_by_counts(word: u32, counts: vec4u) -> u32 {
    let born = (counts >= vec4(rule[0])) & (counts <= vec4(rule[1]));
    let survives = (counts >= vec4(rule[2])) & (counts <= vec4(rule[3]));
    return next_word(word, select(survives, born, states_of(word) == vec4(0u)));
}

// Larger than Life, after `sum_rows`. The rule is the fewest and the most for a birth, the same for survival,
// and then the half width of each row of the neighbourhood.
@compute @workgroup_size(64)
fn step_range(@builtin(global_invocation_id) id: vec3u) {
    let place = planned_texel(id);
    if place.y >= board.size.y {
        return;
    }
    let x = i32(place.x * CELLS_IN_TEXEL);
    var counts: array<vec4u, 4>;
    for (var index = 0u; index <= 2u * board.reach; index++) {
        let row = across_edge(i32(place.y + index) - i32(board.reach), board.size.y);
        if row < board.size.y {
            let half_width = i32(rule[4u + index]);
            let west = running_sum(x - half_width, row);
            let east = running_sum(x + half_width + 1, row);
            counts[0] += counts_between(west, east, 0u);
            counts[1] += counts_between(west, east, 4u);
            counts[2] += counts_between(west, east, 8u);
            counts[3] += counts_between(west, east, 12u);
        }
    }
    let texel = load_texel(place.x, place.y);
    let next = vec4(
        next_by_counts(texel.x, counts[0]),
        next_by_counts(texel.y, counts[1]),
        next_by_counts(texel.z, counts[2]),
        next_by_counts(texel.w, counts[3]),
    );
    finish(place, texel, next);
}
