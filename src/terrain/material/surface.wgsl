// The colour, roughness and normal of the ground at one pixel.
#define_import_path bevy_relief::terrain_surface

#import bevy_relief::{
    tangent,
    terrain_atlas as atlas_layout,
    terrain_cover::{Cover, cover_at, take_layer},
    terrain_look::{atlas, color_map, color_map_sampler, look, noise_strength},
    terrain_maps::{MapSample, NEGLIGIBLE, Pixel, grain_of, sample_layer},
    terrain_pattern::{PERIOD, Pattern, pattern_at},
}

struct Surface {
    color: vec3f,
    roughness: f32,
    // In world space, with and without the small detail.
    normal: vec3f,
    smooth_normal: vec3f,
    // 0 on land and 1 on water.
    water: f32,
    cover: Cover,
}

// The colour's w is the grain, if it is asked for: 1 on average, and more on a light speck.
fn blend_layers(whole: Cover, pixel: Pixel, needs_grain: bool) -> MapSample {
    var cover = whole;
    var sum: MapSample;
    var total = 1e-12;
    while cover.remaining != 0u {
        var share = take_layer(&cover);
        var texel = MapSample(vec4(1.0), vec4(0.0, 0.0, 0.0, 1.0));
#ifdef TEXTURED
        // In a loop of its own, so that pixels which are shaded together all sample at once.
        while share.weight <= NEGLIGIBLE && cover.remaining != 0u {
            share = take_layer(&cover);
        }
        if share.weight <= NEGLIGIBLE {
            break;
        }
        texel = sample_layer(share.layer, pixel);
        share.weight = (share.weight - NEGLIGIBLE) * exp2(4.0 * texel.color.w);
        share.weight *= share.weight;
        if needs_grain {
            texel.color.w = grain_of(share.layer, texel.color.rgb);
        }
#endif
        sum.color += share.weight * texel.color * vec4(look.layers[share.layer].color, 1.0);
        sum.slope += share.weight * texel.slope * vec4(vec3(look.layers[share.layer].strength), look.layers[share.layer].roughness);
        total += share.weight;
    }
    return MapSample(sum.color / total, sum.slope / total);
}

// The colour that takes the layers' place, multiplied by its cover, and that cover: tint over the colour map.
fn wash_at(header: atlas_layout::Header, pixel: Pixel, tint: vec4f) -> vec4f {
#ifdef COLOR_MAP
    let cells = select(vec2(f32(PERIOD)), vec2f(header.last), header.bounded);
    let first = select(header.anchor & vec2(PERIOD - 1), header.anchor, header.bounded);
    let place = (pixel.point.xz + vec2f(first)) / cells;
    let uv = select(fract(place), place, header.bounded);
    let map = textureSampleGrad(color_map, color_map_sampler, uv, 0, pixel.point_dx.xz / cells, pixel.point_dy.xz / cells);
    return tint + (1.0 - tint.a) * map.a * vec4(map.rgb, 1.0);
#else
    return tint;
#endif
}

// `slot` names the patch's tile, and `coarseness` blends its normals toward its parent's.
fn terrain_surface(world_position: vec3f, slot: u32, coarseness: f32) -> Surface {
    let header = atlas_layout::read_header(atlas);
    let world_to_anchor = atlas_layout::read_world_to_anchor(atlas);
    var pixel: Pixel;
    pixel.point = vec4(world_position, 1.0) * world_to_anchor;
    pixel.point_dx = dpdx(pixel.point);
    pixel.point_dy = dpdy(pixel.point);

    let tile = atlas_layout::read_tile(atlas, slot);
    let cell = atlas_layout::read_cell(atlas, header, tile, pixel.point.xz);
    let height = dot(atlas_layout::cell_heights(cell), atlas_layout::bilinear_weights(cell.place));
    let shore_width = max(fwidth(height), 1e-6);
    pixel.normal = atlas_layout::cell_normal(cell, coarseness);
    // The last tile that has hollows lets them fade, so that they do not pop.
    let hollow = atlas_layout::cell_hollow(cell) * select(1.0, 1.0 - coarseness, tile.level == look.hollows_level);

    var pattern: Pattern;
    if noise_strength() > 0.0 {
        let width = max(length(pixel.point_dx.xz), length(pixel.point_dy.xz));
        let phase = vec2f(header.anchor & vec2(PERIOD - 1));
        pattern = pattern_at((pixel.point.xz + phase) * look.units_per_cell, width * look.units_per_cell);
    }

    let paint = atlas_layout::read_paint(atlas, tile, cell);
    let cover = cover_at(paint, height, pixel.normal, hollow, pattern.border);
    let wash = wash_at(header, pixel, paint.tint);
    let ground = blend_layers(cover, pixel, wash.a > 0.0);

    // Dark ground varies most; snow hardly does. Steep ground is the most broken.
    let variation = noise_strength() * saturate(1.1 - 1.3 * ground.color.g);
    let mottle = 1.0 + variation * (0.2 * pattern.shade + pattern.broad * vec3(0.26, 0.18, 0.1));
    let color = ground.color.rgb * max(mottle, vec3(0.0)) * (1.0 - wash.a) + min(wash.rgb * ground.color.w, vec3(1.0));
    let bumps = pattern.bumps * variation * mix(0.1, 0.75, saturate(4.0 * (0.95 - pixel.normal.y)));
    let normal = tangent::apply_slope(pixel.normal, ground.slope.xyz - vec3(bumps.x, 0.0, bumps.y));

    let depth = header.water_level - height;
    let water = saturate(depth / shore_width + 0.5);
    let bed_seen = exp2(-3.0 * max(depth, 0.0) / look.water_clarity * vec3(1.5, 0.9, 0.8));
    let up = vec3(0.0, 1.0, 0.0);
    return Surface(
        mix(color, mix(look.water_color, 0.6 * color, bed_seen), water),
        mix(ground.slope.w, 0.1, water),
        atlas_layout::normal_to_world(header, world_to_anchor, mix(normal, up, water)),
        atlas_layout::normal_to_world(header, world_to_anchor, mix(pixel.normal, up, water)),
        water,
        cover,
    );
}
