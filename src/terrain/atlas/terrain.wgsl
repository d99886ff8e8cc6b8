// A terrain's heights, for your own shaders, in any stage. Bind the image of the terrain's
// `TerrainAtlas` as a `texture_2d<u32>` and pass it to these functions.
//
// They read the finest heights on the GPU. Those equal `TerrainQuery`'s near a camera or a
// `TerrainFocus`, and are coarser elsewhere.
#define_import_path bevy_relief::terrain

#import bevy_relief::terrain_atlas as layout_of

struct Ground {
    // In world space.
    position: vec3f,
    // The smooth normal, in world space.
    normal: vec3f,
    // In world units; 0 on land.
    water_depth: f32,
    // False beyond the edge, in a hole, and before the terrain has loaded.
    found: bool,
}

// The ground below or above a world point, along the terrain's own up axis.
fn ground_at(atlas: texture_2d<u32>, world_point: vec3f) -> Ground {
    let header = layout_of::read_header(atlas);
    let world_to_anchor = layout_of::read_world_to_anchor(atlas);
    let point = vec4(world_point, 1.0) * world_to_anchor;
    let tile = layout_of::find_tile(atlas, min(vec2i(floor(point.xz)) + header.anchor, header.last - 1));
    if tile.slot == 0u || any(point.xz > vec2f(header.last - header.anchor)) {
        return Ground(world_point, vec3(0.0, 1.0, 0.0), 0.0, false);
    }

    let cell = layout_of::read_cell(atlas, header, tile, point.xz);
    // Barycentric weights of the triangle that is drawn.
    let past_diagonal = cell.place.x + cell.place.y - 1.0;
    let south_east = past_diagonal > 0.0;
    let weights = select(vec4(-past_diagonal, cell.place, 0.0), vec4(0.0, 1.0 - cell.place.yx, past_diagonal), south_east);
    let height = dot(layout_of::cell_heights(cell), weights);
    let hole = layout_of::texel_is_hole(cell.north_east | cell.south_west | select(cell.north_west, cell.south_east, south_east));

    let up = layout_of::read_up(atlas);
    return Ground(
        world_point + up * (height - point.y),
        layout_of::normal_to_world(header, world_to_anchor, layout_of::cell_normal(cell, 0.0)),
        max(header.water_level - height, 0.0) * length(up),
        !hole,
    );
}

// The world height of an upright terrain at world x and z, or 0 where there is none.
fn height_at(atlas: texture_2d<u32>, world_xz: vec2f) -> f32 {
    return ground_at(atlas, vec3(world_xz.x, 0.0, world_xz.y)).position.y;
}
