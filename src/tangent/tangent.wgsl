// Tangent-space normal mapping, for any shader. It imports nothing and binds nothing.
//
// The convention is Bevy's: UV (0, 0) is the top left of an image. In tangent space, x runs along
// +u, y runs up the image, along -v, and z leaves the surface.
#define_import_path bevy_relief::tangent

const PI: f32 = 3.14159265;

// The axes of tangent space, in whatever space the normal was given in.
struct Frame {
    tangent: vec3f,
    bitangent: vec3f,
    normal: vec3f,
}

// ---- Tangent-space normals

// The unit normal in a normal map's texel, which must be read as linear data.
fn decode_normal(texel: vec3f) -> vec3f {
    return normalize(texel * 2.0 - 1.0);
}

// The same for a map that stores only red and green, such as BC5.
fn decode_two_channel_normal(texel: vec2f) -> vec3f {
    let xy = texel * 2.0 - 1.0;
    return normalize(vec3(xy, sqrt(max(1.0 - dot(xy, xy), 0.0))));
}

fn encode_normal(normal: vec3f) -> vec3f {
    return normal * 0.5 + 0.5;
}

// Turns a DirectX-style normal into an OpenGL-style one, or back.
fn flip_green(normal: vec3f) -> vec3f {
    return vec3(normal.x, -normal.y, normal.z);
}

// Multiplies the surface's slope: 0 is flat, and 1 changes nothing.
fn scale_normal(normal: vec3f, strength: f32) -> vec3f {
    return normalize(vec3(normal.xy * strength, max(normal.z, 1e-4)));
}

// Lays `detail` over `base` ("whiteout" blending). A flat detail changes nothing.
fn blend_normals(base: vec3f, detail: vec3f) -> vec3f {
    return normalize(vec3(base.xy + detail.xy, max(base.z * detail.z, 1e-4)));
}

// Central differences. The heights are one texel to each side; a height of 1 is `depth` texels tall.
fn normal_from_heights(left: f32, right: f32, down: f32, up: f32, depth: f32) -> vec3f {
    return normalize(vec3(vec2(left - right, down - up) * depth / 2.0, 1.0));
}

// From the change in height over one pixel along screen x and y, and the change in texel
// coordinates over the same steps. Solving for the slope in the image makes it right at any angle.
fn normal_from_derivatives(height_change: vec2f, texel_dx: vec2f, texel_dy: vec2f, depth: f32) -> vec3f {
    let area = texel_dx.x * texel_dy.y - texel_dy.x * texel_dx.y;
    let along_u = height_change.x * texel_dy.y - height_change.y * texel_dx.y;
    let along_v = height_change.y * texel_dx.x - height_change.x * texel_dy.x;
    return normalize(vec3(vec2(-along_u, along_v) * depth * sign(area), max(abs(area), 1e-18)));
}

// ---- Frames

// From an interpolated normal and vertex tangent, left unnormalised as MikkTSpace bakes expect.
fn frame_from_tangent(normal: vec3f, tangent: vec4f) -> Frame {
    return Frame(tangent.xyz, tangent.w * cross(normal, tangent.xyz), normal);
}

// The same with unit axes at right angles (Gram-Schmidt).
fn orthonormal_frame(normal: vec3f, tangent: vec4f) -> Frame {
    let unit = normalize(normal);
    return frame_from_tangent(unit, vec4(normalize(tangent.xyz - dot(unit, tangent.xyz) * unit), tangent.w));
}

// For a mesh with no tangents: from the change in position and UV over one pixel along screen x
// and y. Where the UVs do not span the surface, the tangent and bitangent are zero.
fn frame_from_derivatives(normal: vec3f, position_dx: vec3f, position_dy: vec3f, uv_dx: vec2f, uv_dy: vec2f) -> Frame {
    let unit = normalize(normal);
    let orientation = sign(uv_dx.x * uv_dy.y - uv_dy.x * uv_dx.y);
    let along_u = (position_dx * uv_dy.y - position_dy * uv_dx.y) * orientation;
    let along_v = (position_dy * uv_dx.x - position_dx * uv_dy.x) * orientation;
    let in_plane = along_u - dot(unit, along_u) * unit;
    let tangent = in_plane * inverseSqrt(max(dot(in_plane, in_plane), 1e-36));
    let bitangent = cross(unit, tangent);
    return Frame(tangent, select(bitangent, -bitangent, dot(bitangent, along_v) > 0.0), unit);
}

// The frame for UVs that have been multiplied by `transform`.
fn transform_frame(frame: Frame, transform: mat2x2f) -> Frame {
    let mirror = sign(determinant(transform));
    // The first column of the inverse: the old UV direction in which the new u grows.
    let column = vec2(transform[1].y, -transform[0].y) * mirror;
    let turn = column * inverseSqrt(max(dot(column, column), 1e-36));
    return Frame(
        turn.x * frame.tangent - turn.y * frame.bitangent,
        mirror * (turn.y * frame.tangent + turn.x * frame.bitangent),
        frame.normal,
    );
}

// The frame as seen from behind, where bumps are dents.
fn back_frame(frame: Frame) -> Frame {
    return Frame(-frame.tangent, -frame.bitangent, -frame.normal);
}

// A tangent-space normal in the frame's own space, usually the world.
fn from_tangent_space(frame: Frame, normal: vec3f) -> vec3f {
    return normalize(normal.x * frame.tangent + normal.y * frame.bitangent + normal.z * frame.normal);
}

// A direction, such as that toward the eye, in tangent space.
fn to_tangent_space(frame: Frame, direction: vec3f) -> vec3f {
    return vec3(dot(direction, frame.tangent), dot(direction, frame.bitangent), dot(direction, frame.normal));
}

// ---- Triplanar projection, by surface gradients (Mikkelsen, JCGT 9(3), 2020)

// How much of the x, y and z projections shows. They add up to 1.
fn triplanar_weights(normal: vec3f, sharpness: f32) -> vec3f {
    let lengths = abs(normal);
    let weights = pow(max(lengths / max(max(lengths.x, lengths.y), lengths.z), vec3(1e-6)), vec3(sharpness));
    return weights / (weights.x + weights.y + weights.z);
}

// The plane of projection 0, 1 or 2 on the side that `normal` faces. Images are upright on walls,
// have north at the top on floors, and are never mirrored.
fn triplanar_frame(axis: u32, normal: vec3f) -> Frame {
    let on_axis = vec3f(vec3(axis) == vec3(0u, 1u, 2u));
    let facing = select(on_axis, -on_axis, dot(on_axis, normal) < 0.0);
    let bitangent = select(vec3(0.0, 1.0, 0.0), vec3(0.0, 0.0, -facing.y), axis == 1u);
    return Frame(cross(bitangent, facing), bitangent, facing);
}

// A position, or a change in position, as UVs on a frame's plane.
fn project(frame: Frame, position: vec3f) -> vec2f {
    return vec2(dot(position, frame.tangent), -dot(position, frame.bitangent));
}

// A tangent-space normal as a downhill slope in the frame's space. Slopes may be weighted and summed.
fn slope_of(frame: Frame, normal: vec3f) -> vec3f {
    return (normal.x * frame.tangent + normal.y * frame.bitangent) / max(normal.z, 1.0 / 128.0);
}

// The unit `normal`, tilted by a sum of slopes.
fn apply_slope(normal: vec3f, slope: vec3f) -> vec3f {
    return normalize(normal + slope - dot(slope, normal) * normal);
}

// ---- Spheres, with Y up

// u goes once around and v from the north pole to the south, for a unit direction.
fn sphere_uv(direction: vec3f) -> vec2f {
    let ring = length(direction.xz);
    let around = select(atan2(direction.x, direction.z), 0.0, ring < 1e-9);
    return vec2(around / (2.0 * PI) + 0.5, atan2(ring, direction.y) / PI);
}

// The change in `sphere_uv` for a small change in direction. Unlike `dpdx` of the UV, it does not
// jump at the seam, where that would pick the smallest mipmap.
fn sphere_uv_change(direction: vec3f, change: vec3f) -> vec2f {
    let frame = sphere_frame(direction);
    return project(frame, change) / vec2(2.0 * PI * max(length(direction.xz), 1e-4), PI);
}

fn sphere_frame(direction: vec3f) -> Frame {
    let ring = length(direction.xz);
    let tangent = select(vec3(direction.z, 0.0, -direction.x) / max(ring, 1e-9), vec3(1.0, 0.0, 0.0), ring < 1e-9);
    return frame_from_tangent(direction, vec4(tangent, 1.0));
}

// ---- Parallax

// What to add to a UV to see a point `height` above the surface, where a height of 1 is `scale` in
// UV units. `to_eye` is in tangent space.
fn parallax_offset(to_eye: vec3f, height: f32, scale: f32) -> vec2f {
    return height * scale * vec2(to_eye.x, -to_eye.y) / max(to_eye.z, 0.05);
}

// ---- Lighting

// The classic Blinn-Phong terms for one light, to which ambient light is added. Vectors are unit.
fn blinn_phong(albedo: vec3f, normal: vec3f, to_light: vec3f, to_eye: vec3f, specular: f32, shininess: f32) -> vec3f {
    let lit = max(dot(normal, to_light), 0.0);
    let highlight = pow(max(dot(normal, normalize(to_light + to_eye)), 1e-6), shininess);
    return albedo * lit + select(0.0, specular * highlight, lit > 0.0);
}

// Widens a highlight by how much the normal changes over a pixel, so that it does not sparkle
// (Tokuyoshi and Kaplanyan, "Improved Geometric Specular Antialiasing", 2019).
fn antialias_roughness(perceptual_roughness: f32, normal_dx: vec3f, normal_dy: vec3f) -> f32 {
    let spread = min(0.5 * (dot(normal_dx, normal_dx) + dot(normal_dy, normal_dy)), 0.18);
    let roughness = perceptual_roughness * perceptual_roughness;
    return sqrt(sqrt(saturate(roughness * roughness + spread)));
}
