// Draws each of the `fountain` example's particles as a disc that faces the camera.

#import bevy_pbr::mesh_view_bindings::view

const RADIUS: f32 = 0.055;
const LIFETIME: f32 = 6.0;

struct Particle {
    position: vec3f,
    age: f32,
    velocity: vec3f,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<storage, read> particles: array<Particle>;

struct Pixel {
    @builtin(position) clip_position: vec4f,
    @location(0) corner: vec2f,
    @location(1) life_spent: f32,
}

// The corner's x and y within its square, and the particle's number.
@vertex
fn vertex(@location(0) corner: vec3f) -> Pixel {
    let particle = particles[u32(corner.z)];
    let offset = view.world_from_view * vec4(corner.x, corner.y + 1.0, 0.0, 0.0) * RADIUS * f32(particle.age > 0.0);
    return Pixel(view.clip_from_world * (vec4(particle.position, 1.0) + offset), corner.xy, particle.age / LIFETIME);
}

@fragment
fn fragment(in: Pixel) -> @location(0) vec4f {
    let color = mix(vec3(0.9, 0.97, 1.0), vec3(0.05, 0.35, 0.9), saturate(2.0 * in.life_spent));
    return vec4(color, (1.0 - smoothstep(0.6, 1.0, length(in.corner))) * (1.0 - smoothstep(0.8, 1.0, in.life_spent)));
}
