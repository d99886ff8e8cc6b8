// Changes cells. Each thread writes one texel.

#import bevy_relief::life_cells::{bits_before, board, cells, folded, load_texel, low_bits, pick_word, texel_position, thread_index}
#import bevy_relief::life_tiles::{stack_at, tile_bit, tiles}

@group(0) @binding(4) var next_cells: texture_storage_2d<rgba32uint, write>;
// Each entry point says what this holds.
@group(0) @binding(5) var<storage, read> input: array<vec4u>;

fn store_masked(column: u32, row: u32, changed: vec4u, values: vec4u) {
    let old = load_texel(column, row);
    let edited = (old & ~changed) | (values & changed);
    textureStore(next_cells, texel_position(column, row), edited);
    // The other texture loses what it held, which in a blinking tile was the next generation.
    let stack = &tiles.stacks[stack_at(column, row)];
    if any(edited != old) || (atomicLoad(&(*stack).blinking) & tile_bit(row)) != 0u {
        atomicOr(&(*stack).edited, tile_bit(row));
    }
}

// The PCG hash (Jarzynski and Olano, "Hash Functions for GPU Rendering", 2020).
fn hash(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

// A cell's luck depends on its position and the seed alone, however the board is packed.
fn random_word(word: u32, row: u32, state: u32, chance: u32, seed: u32) -> u32 {
    if chance >= 65536u {
        return state * select(0x01010101u, 0xffffffffu, board.cell_bits == 1u);
    }
    let count = 32u / board.cell_bits;
    let stream = hash(row + hash(seed));
    var bits = 0u;
    for (var cell = 0u; cell < count; cell++) {
        bits |= select(0u, state, hash(stream ^ ((word * count + cell) * 0x9e3779b9u)) >> 16u < chance) << (cell * board.cell_bits);
    }
    return bits;
}

// Input: the rectangle's first cell and its end; then the state, its chance in 65536, the seed,
// and how many texels wide the rectangle is.
@compute @workgroup_size(64)
fn fill_rect(@builtin(global_invocation_id) id: vec3u) {
    let rect = input[0];
    let fill = input[1];
    let column = rect.x * board.cell_bits / 128u + thread_index(id) % fill.w;
    let row = rect.y + thread_index(id) / fill.w;
    if row >= rect.w {
        return;
    }
    // Written out, since FXC refuses to store to a vector by an index in a loop.
    let values = vec4(
        random_word(4u * column, row, fill.x, fill.y, fill.z),
        random_word(4u * column + 1u, row, fill.x, fill.y, fill.z),
        random_word(4u * column + 2u, row, fill.x, fill.y, fill.z),
        random_word(4u * column + 3u, row, fill.x, fill.y, fill.z),
    );
    store_masked(column, row, bits_before(rect.z, column) & ~bits_before(rect.x, column), values);
}

// Input, for each texel: its column and row, the bits that change, and their new values.
@compute @workgroup_size(64)
fn patch_texels(@builtin(global_invocation_id) id: vec3u) {
    let at = 3u * thread_index(id);
    if at < arrayLength(&input) {
        store_masked(input[at].x, input[at].y, input[at + 1u], input[at + 2u]);
    }
}

fn old_word(word: u32, row: u32) -> u32 {
    let old = input[0];
    if word >= 4u * old.w || row >= old.y {
        return 0u;
    }
    return pick_word(textureLoad(cells, folded(word / 4u, row, old.w), 0), word);
}

fn converted_word(word: u32, row: u32) -> u32 {
    let old_bits = input[0].z;
    if old_bits == 1u && board.cell_bits == 1u {
        return old_word(word, row);
    }
    let count = 32u / board.cell_bits;
    var bits = 0u;
    for (var cell = 0u; cell < count; cell++) {
        let bit = (word * count + cell) * old_bits;
        let state = (old_word(bit / 32u, row) >> (bit % 32u)) & low_bits(old_bits);
        bits |= select(0u, state, state < board.states) << (cell * board.cell_bits);
    }
    return bits;
}

// Copies another board's cells. Input: its size, its bits for each cell, and its columns.
@compute @workgroup_size(64)
fn transfer(@builtin(global_invocation_id) id: vec3u) {
    let column = thread_index(id) % board.columns;
    let row = thread_index(id) / board.columns;
    if row >= board.size.y {
        return;
    }
    let texel = vec4(
        converted_word(4u * column, row),
        converted_word(4u * column + 1u, row),
        converted_word(4u * column + 2u, row),
        converted_word(4u * column + 3u, row),
    );
    textureStore(next_cells, texel_position(column, row), texel & bits_before(board.size.x, column));
}
