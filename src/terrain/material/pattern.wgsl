// Repeating value noise for the terrain's material. pattern.rs has the same border noise.
#define_import_path bevy_relief::terrain_pattern

const PERIOD: i32 = 4096;

struct Pattern {
    // Each from about -1 to 1. These two move the layers' borders and mottle their colour.
    border: f32,
    shade: f32,
    // Changes over hundreds of units.
    broad: f32,
    // The slope of small bumps.
    bumps: vec2f,
}

// The value, then its change for each wavelength along x and z.
fn value_noise(point: vec2f, wavelength: f32) -> vec3f {
    let scaled = point / wavelength;
    let first = vec2i(floor(scaled));
    let corners = vec4u(vec4(first, first + 1) & vec4(i32(f32(PERIOD) / wavelength) - 1));
    let mixed = (corners.xzxz * 0x9e3779b1u) ^ (corners.yyww * 0x85ebca77u);
    let values = vec4f(((mixed ^ (mixed >> vec4(15u))) * 0x2c1b3c6du) >> vec4(16u)) / 32767.5 - 1.0;

    let t = fract(scaled);
    let place = t * t * (3.0 - 2.0 * t);
    let rows = mix(values.xz, values.yw, place.x);
    let columns = mix(values.xy, values.zw, place.y);
    return vec3(mix(rows.x, rows.y, place.y), 6.0 * t * (1.0 - t) * vec2(columns.y - columns.x, rows.y - rows.x));
}

// Fades to nothing before it would alias; `pixel` is the size of one in pattern units.
fn octave(point: vec2f, wavelength: f32, pixel: f32) -> vec3f {
    let visible = saturate(2.0 - 3.0 * pixel / wavelength);
    if visible == 0.0 {
        return vec3(0.0);
    }
    return visible * value_noise(point, wavelength);
}

fn pattern_at(point: vec2f, pixel: f32) -> Pattern {
    // Whole-number shears keep the period, and hide the lattice.
    let turned = vec2(point.x + point.y, point.y - point.x);
    let broad = octave(turned, 512.0, pixel);
    let large = octave(point + turned, 128.0, 2.0 * pixel);
    let medium = octave(point, 16.0, pixel);
    let small = octave(point, 4.0, pixel);
    let fine = octave(turned, 1.0, pixel);
    return Pattern(
        0.55 * large.x + 0.45 * medium.x + 0.3 * small.x,
        0.35 * medium.x - 0.3 * large.x + 0.4 * small.x + 0.4 * fine.x,
        0.75 * broad.x + 0.35 * large.x,
        0.35 * medium.yz + 0.4 * small.yz + 0.25 * vec2(fine.y - fine.z, fine.y + fine.z),
    );
}
