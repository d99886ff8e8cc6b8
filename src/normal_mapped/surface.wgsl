// What the maps of `NormalMapped` say at one pixel.
#define_import_path bevy_relief::normal_mapped_surface

#import bevy_pbr::{mesh_functions, mesh_view_bindings::view}
#import bevy_relief::{
    normal_mapped_bindings as maps,
    normal_mapped_bindings::{Tap, settings, shifted},
    shading,
    tangent,
    tangent::Frame,
}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::VertexOutput
#else
#import bevy_pbr::forward_io::VertexOutput
#endif

// A triplanar projection with less weight than this is not sampled.
const NEGLIGIBLE: f32 = 0.01;

// The maps as they lie in one plane: the mesh's UVs, or one projection.
struct Plane {
    frame: Frame,
    tap: Tap,
    // For parallax: how far a height of 1 stands out here, and the height of the point seen.
    relief: f32,
    height: f32,
}

struct Surface {
    color: vec4f,
    emissive: vec3f,
    occlusion_roughness_metallic: vec3f,
    // In world space, with and without the maps.
    normal: vec3f,
    geometric_normal: vec3f,
    // The plane that shows most, with its frame in world space.
    plane: Plane,
}

#ifdef PARALLAX
// The UV step for each unit of height, along a tangent-space direction.
fn step_along(direction: vec3f, relief: f32) -> vec2f {
    let size = maps::height_map_size();
    return tangent::parallax_offset(direction, 1.0, relief) * vec2(1.0, size.x / size.y);
}

fn with_parallax(flat: Plane, to_eye: vec3f) -> Plane {
    var plane = flat;
    let direction = tangent::to_tangent_space(plane.frame, to_eye);
    let reach = step_along(direction, plane.relief);
#ifdef PARALLAX_OCCLUSION
    // Walks down the eye's ray, then meets the heights between the last two samples.
    let steps = ceil(settings.parallax_steps * mix(1.0, 0.4, saturate(direction.z)));
    var level = 1.0;
    var gap = level - maps::read_height(shifted(plane.tap, reach));
    var gap_before = gap;
    while gap > 0.0 && level > 0.0 && plane.relief != 0.0 {
        level -= 1.0 / steps;
        gap_before = gap;
        gap = level - maps::read_height(shifted(plane.tap, reach * level));
    }
    plane.height = level + saturate(gap / min(gap - gap_before, -1e-6)) / steps * f32(level < 1.0);
#else
    plane.height = maps::read_height(plane.tap);
#endif
    plane.tap = shifted(plane.tap, reach * plane.height);
    return plane;
}
#endif

// How much light from a world direction gets past the bumps, from 0 to 1.
fn self_shadow(plane: Plane, to_light: vec3f) -> f32 {
    var buried = 0.0;
#ifdef SELF_SHADOWS
    let reach = step_along(tangent::to_tangent_space(plane.frame, to_light), plane.relief);
    let steps = select(ceil(settings.parallax_steps / 2.0), 0.0, plane.relief == 0.0);
    for (var step = 1.0; step <= steps; step += 1.0) {
        let rise = (1.0 - plane.height) * step / steps;
        buried = max(buried, maps::read_height(shifted(plane.tap, reach * rise)) - plane.height - rise);
    }
    // Shadows fade out together with the relief.
    buried *= plane.relief / select(settings.parallax_scale, 1.0, plane.relief == 0.0);
#endif
    return 1.0 - smoothstep(0.0, 0.15, buried);
}

// `to_eye` is in the frame's space.
fn new_plane(frame: Frame, tap: Tap, to_eye: vec3f, eye_distance: f32) -> Plane {
    var plane = Plane(frame, tap, 0.0, 0.0);
#ifdef TRANSFORMED
    let transform = mat2x2(settings.uv_columns.xy, settings.uv_columns.zw);
    plane.frame = tangent::transform_frame(frame, transform);
    plane.tap = Tap(transform * tap.uv + settings.uv_offset, transform * tap.dx, transform * tap.dy);
#endif
#ifdef PARALLAX
    plane.relief = settings.parallax_scale * (1.0 - smoothstep(0.5, 1.0, eye_distance / settings.parallax_distance));
    plane = with_parallax(plane, to_eye);
#endif
    return plane;
}

fn tangent_space_normal(tap: Tap) -> vec3f {
    var normal = vec3(0.0, 0.0, 1.0);
#ifdef FROM_NORMAL_MAP
    normal = maps::read_normal(tap);
#endif
#ifdef FROM_DIFFERENCES
    let size = maps::height_map_size();
    // One texel of the mip level that is being read.
    let texels = max(1.0, min(length(tap.dx * size), length(tap.dy * size)));
    let step = vec3(texels / size, 0.0);
    normal = tangent::normal_from_heights(
        maps::read_height(shifted(tap, -step.xz)),
        maps::read_height(shifted(tap, step.xz)),
        maps::read_height(shifted(tap, step.zy)),
        maps::read_height(shifted(tap, -step.zy)),
        settings.height_scale * size.x / texels,
    );
#endif
#ifdef FROM_DERIVATIVES
    let size = maps::height_map_size();
    let height = maps::read_height(tap);
    let texel = tap.uv * size;
    normal = tangent::normal_from_derivatives(vec2(dpdx(height), dpdy(height)), dpdx(texel), dpdy(texel), settings.height_scale * size.x);
#endif
    normal = tangent::scale_normal(normal, settings.strength);
#ifdef DETAIL_MAP
    normal = tangent::blend_normals(normal, tangent::scale_normal(maps::read_detail(tap), settings.detail_strength));
#endif
    return normal;
}

#ifdef TRIPLANAR
fn triplanar_surface(in: VertexOutput, to_eye: vec3f, eye_distance: f32) -> Surface {
    var surface: Surface;
    surface.geometric_normal = normalize(shading::mesh_normal(in));
#ifdef OBJECT_SPACE
    let placed = mesh_functions::get_world_from_local(in.instance_index);
    let inverse = mesh_functions::get_local_from_world(in.instance_index);
    let to_world = mat3x3(placed[0].xyz, placed[1].xyz, placed[2].xyz);
    let to_space = mat3x3(inverse[0].xyz, inverse[1].xyz, inverse[2].xyz);
    let position = to_space * (in.world_position.xyz - placed[3].xyz);
#else
    let to_world = mat3x3(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0);
    let to_space = to_world;
    let position = in.world_position.xyz;
#endif
    let normal = normalize(surface.geometric_normal * to_world);
    let position_dx = dpdx(position);
    let position_dy = dpdy(position);
    let weights = max(tangent::triplanar_weights(normal, settings.triplanar_sharpness) - NEGLIGIBLE, vec3(0.0));

    var slope = vec3(0.0);
    for (var axis = 0u; axis < 3u; axis++) {
        let weight = weights[axis] / (weights.x + weights.y + weights.z);
#ifndef FROM_DERIVATIVES
        // Derivatives need the neighbouring pixels to take the same path.
        if weight == 0.0 {
            continue;
        }
#endif
        let frame = tangent::triplanar_frame(axis, normal);
        // The half puts one whole repeat on each face of a unit cube.
        let tap = Tap(tangent::project(frame, position) + 0.5, tangent::project(frame, position_dx), tangent::project(frame, position_dy));
        let in_world = Frame(normalize(to_world * frame.tangent), normalize(to_world * frame.bitangent), normalize(frame.normal * to_space));
        let plane = new_plane(in_world, tap, to_eye, eye_distance);
        surface.color += weight * maps::read_color(plane.tap);
        surface.emissive += weight * maps::read_emissive(plane.tap);
        surface.occlusion_roughness_metallic += weight * maps::read_occlusion_roughness_metallic(plane.tap);
        slope += weight * tangent::slope_of(plane.frame, tangent_space_normal(plane.tap));
        if all(vec3(weights[axis]) >= weights) {
            surface.plane = plane;
        }
    }
    surface.normal = tangent::apply_slope(surface.geometric_normal, slope);
    return surface;
}
#else
fn mesh_frame(in: VertexOutput, tap: Tap) -> Frame {
    let normal = shading::mesh_normal(in);
#ifdef HAS_TANGENTS
    return tangent::frame_from_tangent(normal, in.world_tangent);
#else
    // Relative to the eye, where f32 is most precise.
    let position = in.world_position.xyz - view.world_position;
    return tangent::frame_from_derivatives(normal, dpdx(position), dpdy(position), tap.dx, tap.dy);
#endif
}

fn uv_surface(in: VertexOutput, to_eye: vec3f, eye_distance: f32) -> Surface {
    let tap = Tap(in.uv, dpdx(in.uv), dpdy(in.uv));
    let plane = new_plane(mesh_frame(in, tap), tap, to_eye, eye_distance);
    return Surface(
        maps::read_color(plane.tap),
        maps::read_emissive(plane.tap),
        maps::read_occlusion_roughness_metallic(plane.tap),
        tangent::from_tangent_space(plane.frame, tangent_space_normal(plane.tap)),
        normalize(plane.frame.normal),
        plane,
    );
}
#endif

fn read_surface(in: VertexOutput, is_front: bool) -> Surface {
    // A back face is the front seen through the sheet, with its normals reversed.
    var side = 1.0;
#ifdef DOUBLE_SIDED
    side = select(1.0, -1.0, shading::is_back(in, is_front));
#endif
    let to_eye = shading::direction_to_eye(in.world_position.xyz) * side;
    let eye_distance = distance(view.world_position, in.world_position.xyz);
#ifdef TRIPLANAR
    var surface = triplanar_surface(in, to_eye, eye_distance);
#else
    var surface = uv_surface(in, to_eye, eye_distance);
#endif
    surface.normal *= side;
    surface.geometric_normal *= side;
    if side < 0.0 {
        surface.plane.frame = tangent::back_frame(surface.plane.frame);
    }
    surface.color *= settings.color;
#ifdef VERTEX_COLORS
    surface.color *= in.color;
#endif
    return surface;
}
