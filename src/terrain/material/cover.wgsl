// Which layers cover a pixel. weights.rs has the same sum.
//
// Paint comes first. From the top down, each layer then takes its share of what is left. Layers are
// handed out one at a time, and only those that may be there, so their number costs nothing.
#define_import_path bevy_relief::terrain_cover

#import bevy_relief::{terrain_atlas::{Paint, painted_weight}, terrain_look::{look, noise_strength}}

struct Cover {
    paint: Paint,
    // A bit for each layer that is painted here, and for each that has yet to be handed out.
    painted: u32,
    remaining: u32,
    // What is left for the rules.
    uncovered: f32,
    // As the bands count them.
    height: f32,
    slope: f32,
    hollow: f32,
    // Moves every band, in fades.
    shift: f32,
}

struct Share {
    layer: u32,
    weight: f32,
}

fn bin_of(value: f32, bins: vec2f) -> u32 {
    return u32(clamp((value - bins.x) * bins.y, 0.0, 63.0));
}

// `normal` is in the terrain's local space, and `noise` from about -1 to 1.
fn cover_at(paint: Paint, ground_height: f32, normal: vec3f, hollow: f32, noise: f32) -> Cover {
    let painted = (paint.layers.x | paint.layers.y | paint.layers.z | paint.layers.w) & look.layer_bits;
    var uncovered = 1.0;
    for (var left = painted; left != 0u; left &= left - 1u) {
        uncovered -= painted_weight(paint, firstTrailingBit(left));
    }
    let height = (ground_height - look.height_frame.x) * look.height_frame.y;
    let slope = degrees(acos(min(normal.y, 1.0)));
    let by_height = bin_of(height, look.height_bins);
    let by_slope = bin_of(slope, look.slope_bins);
    let ruled = look.layers_by_height[by_height / 4u][by_height % 4u] & look.layers_by_slope[by_slope / 4u][by_slope % 4u];
    return Cover(paint, painted, painted | ruled | 1u, max(uncovered, 0.0), height, slope, hollow, noise * noise_strength());
}

fn coverage(band: vec3f, value: f32, shift: f32) -> f32 {
    let past = smoothstep(vec2(-0.5), vec2(0.5), (value - band.xy) * band.z + shift);
    return past.x * (1.0 - past.y);
}

// The highest layer that remains. There must be one.
fn take_layer(cover: ptr<function, Cover>) -> Share {
    let layer = firstLeadingBit((*cover).remaining);
    let height_shift = (*cover).shift + (*cover).hollow * look.layers[layer].hollows;
    let by_height = coverage(look.layers[layer].heights, (*cover).height, height_shift);
    let by_slope = coverage(look.layers[layer].slopes, (*cover).slope, (*cover).shift);
    var weight = (*cover).uncovered * select(by_height * by_slope, 1.0, layer == 0u);
    (*cover).uncovered -= weight;
    (*cover).remaining &= select((*cover).painted, 0xffffffffu, (*cover).uncovered > 0.0) & ~(1u << layer);
    if ((*cover).painted & (1u << layer)) != 0u {
        weight += painted_weight((*cover).paint, layer);
    }
    return Share(layer, weight);
}

fn weight_of(whole: Cover, layer: u32) -> f32 {
    var cover = whole;
    while cover.remaining != 0u {
        let share = take_layer(&cover);
        if share.layer == layer {
            return share.weight;
        }
    }
    return 0.0;
}
