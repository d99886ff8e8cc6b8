// The textbook kernel: one texel for each cell, and nine loads.

@group(0) @binding(0) var cells: texture_2d<u32>;
@group(0) @binding(1) var next_cells: texture_storage_2d<r32uint, write>;

fn cell(at: vec2u, x: i32, y: i32) -> u32 {
    return textureLoad(cells, (vec2i(at) + vec2(x, y)) & vec2(4095), 0).x;
}

@compute @workgroup_size(8, 8)
fn step_cells(@builtin(global_invocation_id) id: vec3u) {
    let at = id.xy;
    let neighbours = cell(at, -1, -1) + cell(at, 0, -1) + cell(at, 1, -1) + cell(at, -1, 0)
        + cell(at, 1, 0) + cell(at, -1, 1) + cell(at, 0, 1) + cell(at, 1, 1);
    textureStore(next_cells, at, vec4(u32((neighbours | cell(at, 0, 0)) == 3u)));
}
