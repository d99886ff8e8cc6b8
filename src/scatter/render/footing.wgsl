// Where instances and blades stand, and the wind that bends them. Not for use outside the crate.
//
// *Local space* is the terrain's map space less a corner near them, where f32 is precise.
#define_import_path bevy_relief::scatter_footing

const TAU: f32 = 6.2831853;
const GUST_PERIOD: f32 = 256.0;
// A batch's mesh holds this many impostors or blades.
const COPIES: u32 = 64u;

struct Air {
    // Along local x and z.
    velocity: vec2f,
    // Local space's origin, among the gusts as they blow past.
    gust_origin: vec2f,
    gusts: f32,
    // It wraps at a whole turn, so only whole multiples of it may be used.
    phase: f32,
}

struct Footing {
    world_from_local: mat4x4f,
    previous_world_from_local: mat4x4f,
    local_from_world: mat4x4f,
    air: Air,
    previous_air: Air,
    // Local space's origin lies `sample_offset` cells from this sample of the terrain's.
    first_sample: vec2i,
    sample_offset: vec2f,
    samples_per_unit: vec2f,
    // -1 on a mirrored terrain, whose instances are mirrored back.
    x_sign: f32,
}

// See stream/region.rs.
struct Instance {
    offset: vec3f,
    scale: f32,
    rotation: vec2u,
    model: u32,
    phase: u32,
}

struct RegionHeader {
    footing: Footing,
    // The cameras whose distance decides what casts a shadow.
    shadow_eyes: array<vec4f, 4>,
    sway: f32,
}

// See blades.wgsl. It is in world space, and its tip is measured from its root.
struct Blade {
    root: vec3f,
    // The square root of its linear colour, and how much lighter its tip is than its root.
    color: u32,
    tip: vec3f,
    half_width: f32,
    previous_root: vec3f,
    // Unit vectors in bytes: across the blade, and the ground's normal.
    side: u32,
    previous_tip: vec3f,
    up: u32,
}

fn local_from_model(instance: Instance, x_sign: f32) -> mat3x3f {
    let turn = normalize(vec4(unpack2x16snorm(instance.rotation.x), unpack2x16snorm(instance.rotation.y)));
    let twice = 2.0 * turn.xyz;
    let x = vec3(1.0 - turn.y * twice.y - turn.z * twice.z, turn.x * twice.y + turn.w * twice.z, turn.x * twice.z - turn.w * twice.y);
    let y = vec3(turn.x * twice.y - turn.w * twice.z, 1.0 - turn.x * twice.x - turn.z * twice.z, turn.y * twice.z + turn.w * twice.x);
    return mat3x3f(x_sign * x, y, cross(x, y)) * instance.scale;
}

// The wind's velocity as one plant feels it. It swings about `beat` times in each turn of the phase, and
// `bits` are random.
fn wind_at(air: Air, place: vec2f, bits: u32, beat: u32) -> vec2f {
    let turn = (place + air.gust_origin) * (TAU / GUST_PERIOD);
    let waves = 0.6 * sin(9.0 * turn.x + 4.0 * turn.y + 1.5 * sin(7.0 * turn.y - 3.0 * turn.x)) + 0.4 * sin(23.0 * turn.y - 31.0 * turn.x);
    let wind = air.velocity * (1.0 + air.gusts * waves);

    let own = unpack4x8unorm(bits);
    let beats = floor(f32(beat) * (0.8 + 0.5 * own.xy));
    let swing = sin(beats * air.phase + TAU * own.zw);
    return wind * (1.0 + 0.4 * swing.x) + 0.3 * swing.y * vec2(-wind.y, wind.x);
}

// Leans a model over by its height, as far as the wind pushes it.
fn swayed(axes: mat3x3f, instance: Instance, air: Air, sway: f32) -> mat3x3f {
    let push = 0.004 * sway * wind_at(air, instance.offset.xz, instance.phase, 20u);
    let lean = push / max(2.0 * length(push), 1.0);
    return mat3x3f(vec3(1.0, 0.0, 0.0), vec3(lean.x, 1.0, lean.y), vec3(0.0, 0.0, 1.0)) * axes;
}
