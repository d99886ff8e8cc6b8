// One generation of any rule, by looking each 3 x 3 neighbourhood up in a table. A cell is a byte.

#import bevy_relief::life_cells::{bits_before, board, load_cell, load_texel, pick_word, texel_position, thread_index}

@group(0) @binding(2) var next_cells: texture_storage_2d<rgba32uint, write>;

const CELLS_IN_TEXEL: u32 = 16u;

// A coordinate one step beyond either end of `size` goes round, or becomes `size` at a dead edge.
fn across_edge(coordinate: i32, size: u32) -> u32 {
    return select(min(u32(coordinate), size), u32(coordinate + i32(size)) % size, board.wraps != 0u);
}

fn is_alive(x: i32, row: u32) -> u32 {
    let column = across_edge(x, board.size.x);
    return u32(column < board.size.x && load_cell(vec2(column, row)) == 1u);
}

// One bit for each of a word's four cells that is in state 1.
fn alive_bits(word: u32) -> u32 {
    let states = (vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(255u);
    return dot(vec4u(states == vec4(1u)), vec4(1u, 2u, 4u, 8u));
}

// Which cells are alive, from the one west of a texel to the one east of it.
fn load_row(column: u32, y: i32) -> u32 {
    let row = across_edge(y, board.size.y);
    if row == board.size.y {
        return 0u;
    }
    let first = column * CELLS_IN_TEXEL;
    let count = min(CELLS_IN_TEXEL, board.size.x - first);
    let texel = load_texel(column, row);
    let own = alive_bits(texel.x) | (alive_bits(texel.y) << 4u) | (alive_bits(texel.z) << 8u) | (alive_bits(texel.w) << 12u);
    return is_alive(i32(first) - 1, row) | (own << 1u) | (is_alive(i32(first + count), row) << (count + 1u));
}

// `rows` start at the cell west of the word's first.
fn next_word(word: u32, rows: vec3u) -> u32 {
    var next = 0u;
    for (var cell = 0u; cell < 4u; cell++) {
        let neighbourhood = dot((rows >> vec3(cell)) & vec3(7u), vec3(1u, 8u, 64u));
        let lives = (pick_word(board.table[neighbourhood / 128u], neighbourhood / 32u) >> (neighbourhood % 32u)) & 1u;
        let state = (word >> (8u * cell)) & 255u;
        let older = select(state + 1u, 0u, state == 0u || state + 1u == board.states);
        next |= select(older, 1u, state <= 1u && lives == 1u) << (8u * cell);
    }
    return next;
}

@compute @workgroup_size(64)
fn step_table(@builtin(global_invocation_id) id: vec3u) {
    let column = thread_index(id) % board.columns;
    let row = thread_index(id) / board.columns;
    if row >= board.size.y {
        return;
    }
    let rows = vec3(load_row(column, i32(row) - 1), load_row(column, i32(row)), load_row(column, i32(row) + 1));
    let texel = load_texel(column, row);
    let next = vec4(
        next_word(texel.x, rows),
        next_word(texel.y, rows >> vec3(4u)),
        next_word(texel.z, rows >> vec3(8u)),
        next_word(texel.w, rows >> vec3(12u)),
    );
    textureStore(next_cells, texel_position(column, row), next & bits_before(board.size.x, column));
}
