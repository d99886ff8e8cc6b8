// How a board's cells are stored. A texel is four words of one row, with the first cell in the
// lowest bits. Bits beyond the board's width are zero.
#define_import_path bevy_relief::life_cells

// Rows past this many are folded beside the first ones.
const TEXTURE_ROWS: u32 = 8192u;

struct Board {
    size: vec2u,
    // 1 or 8.
    cell_bits: u32,
    // Texels in a row.
    columns: u32,
    // The neighbour counts that give birth, and those that survive, as bits.
    totals: vec2u,
    wraps: u32,
    states: u32,
    // See `Family::Block` in rule/mod.rs.
    table: array<vec4u, 4>,
    // Which of the two textures `cells` is.
    side: u32,
    // How many cells away a change can be felt after one step, however many generations that has.
    reach: u32,
    // How a step's tiles are cut into strips: the least and the most tiles in a full one, and
    // how many strips keep the device busy.
    strip_tiles: vec2u,
    wanted_strips: u32,
}

@group(0) @binding(0) var<uniform> board: Board;
@group(0) @binding(1) var cells: texture_2d<u32>;

// Workgroups of 64 come in rows of 1024.
fn thread_index(id: vec3u) -> u32 {
    return id.y * 65536u + id.x;
}

fn folded(column: u32, row: u32, columns: u32) -> vec2u {
    return vec2(column + row / TEXTURE_ROWS * columns, row % TEXTURE_ROWS);
}

fn texel_position(column: u32, row: u32) -> vec2u {
    return folded(column, row, board.columns);
}

fn load_texel(column: u32, row: u32) -> vec4u {
    return textureLoad(cells, texel_position(column, row), 0);
}

fn pick_word(texel: vec4u, word: u32) -> u32 {
    let pair = select(texel.xy, texel.zw, (word & 2u) != 0u);
    return select(pair.x, pair.y, (word & 1u) != 0u);
}

// Zero beyond the row's end.
fn load_word(word: u32, row: u32) -> u32 {
    return select(0u, pick_word(load_texel(min(word / 4u, board.columns - 1u), row), word), word < 4u * board.columns);
}

fn low_bits(count: u32) -> u32 {
    return select((1u << count) - 1u, 0xffffffffu, count >= 32u);
}

// The 32 bits of a row from bit `first` on.
fn load_bits(first: u32, row: u32) -> u32 {
    let shift = first % 32u;
    return (load_word(first / 32u, row) >> shift) | (load_word(first / 32u + 1u, row) << (31u - shift) << 1u);
}

fn load_cell(cell: vec2u) -> u32 {
    let bit = cell.x * board.cell_bits;
    return (load_word(bit / 32u, cell.y) >> (bit % 32u)) & low_bits(board.cell_bits);
}

// The bits of a column's texel that lie before cell `end`.
fn bits_before(end: u32, column: u32) -> vec4u {
    let counts = vec4u(max(i32(end * board.cell_bits) - i32(128u * column) - vec4(0, 32, 64, 96), vec4(0)));
    return vec4(low_bits(counts.x), low_bits(counts.y), low_bits(counts.z), low_bits(counts.w));
}

// One bit for each cell of a word whose state is not 0.
fn occupied(word: u32) -> u32 {
    let nonzero_bytes = (((word & 0x7f7f7f7fu) + 0x7f7f7f7fu) | word) & 0x80808080u;
    return select(nonzero_bytes, word, board.cell_bits == 1u);
}
