// The `custom_shader` example's material.

#import bevy_pbr::{mesh_functions, mesh_view_bindings::{globals, view}}
#import bevy_relief::tangent

const LIGHT: vec3f = vec3(1.0, 2.5, 3.5);

struct Classic {
    color: vec4f,
    // How far the flag's free end swings; 0 for a solid.
    wave: f32,
    per_vertex: u32,
    show_normals: u32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> material: Classic;

struct Vertex {
    @builtin(instance_index) instance: u32,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
}

struct Pixel {
    @builtin(position) clip_position: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) vertex_color: vec3f,
}

fn light(albedo: vec3f, position: vec3f, normal: vec3f) -> vec3f {
    let to_eye = normalize(view.world_position - position);
    return 0.05 * albedo + tangent::blinn_phong(albedo, normal, normalize(LIGHT - position), to_eye, 0.25, 32.0);
}

// The edge at the pole, where x is -1.6, stays put.
fn swing(point: vec2f) -> f32 {
    let phase = 3.2 * point.x + 1.1 * point.y - 3.5 * globals.time;
    return material.wave * (point.x + 1.6) / 3.2 * (sin(phase) + 0.3 * sin(2.3 * phase - 2.0 * point.y));
}

@vertex
fn vertex(in: Vertex) -> Pixel {
    var normal = in.normal;
    if material.wave > 0.0 {
        let point = in.position.xy;
        let step = vec2(0.01, 0.0);
        normal = tangent::normal_from_heights(swing(point - step), swing(point + step), swing(point - step.yx), swing(point + step.yx), 1.0 / step.x);
    }
    let position = mesh_functions::get_world_from_local(in.instance) * vec4(in.position + vec3(0.0, 0.0, swing(in.position.xy)), 1.0);
    normal = mesh_functions::mesh_normal_local_to_world(normal, in.instance);
    return Pixel(view.clip_from_world * position, position.xyz, normal, in.uv, light(material.color.rgb, position.xyz, normal));
}

@fragment
fn fragment(in: Pixel, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    // The mesh has no tangents, so the frame comes from the screen.
    var frame = tangent::frame_from_derivatives(in.normal, dpdx(in.position), dpdy(in.position), dpdx(in.uv), dpdy(in.uv));
    if !is_front {
        frame = tangent::back_frame(frame);
    }
    let is_cloth = f32(material.wave > 0.0);
    let quilting = normalize(vec3(0.06 * is_cloth * sin(in.uv * vec2(200.0, 125.0)), 1.0));
    let normal = tangent::from_tangent_space(frame, quilting);
    if material.show_normals == 1u {
        // The target encodes to sRGB, so this decodes first.
        let stored = tangent::encode_normal(normal);
        return vec4(select(pow((stored + 0.055) / 1.055, vec3(2.4)), stored / 12.92, stored <= vec3(0.04045)), 1.0);
    }
    if material.per_vertex == 1u && is_cloth == 0.0 {
        return vec4(in.vertex_color, 1.0);
    }
    let skyline = 0.3 + min(1.5 * abs(in.uv.x - 0.4), 0.2 + 1.2 * abs(in.uv.x - 0.72));
    let emblem = is_cloth * smoothstep(0.0, 0.01, in.uv.y - skyline);
    return vec4(light(mix(material.color.rgb, vec3(0.85), emblem), in.position, normal), 1.0);
}
