// One tick of the `fountain` example's particles.

#import bevy_relief::terrain::{ground_at, height_at}

// In seconds and metres.
const TICK: f32 = 1.0 / 120.0;
const LIFETIME: f32 = 6.0;
const GRAVITY: vec3f = vec3(0.0, -9.81, 0.0);
const BOUNCE: f32 = 0.45;

struct Particle {
    position: vec3f,
    // Exactly 0 only before the first tick, and negative until the particle first leaves the spout.
    age: f32,
    velocity: vec3f,
}

@group(0) @binding(0) var atlas: texture_2d<u32>;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;

fn launch(number: u32, age: f32) -> Particle {
    // An additive sequence spreads the particles evenly.
    let luck = fract(f32(number) * vec3(0.8191725, 0.6710436, 0.5497005));
    let outward = vec2(cos(6.2831853 * luck.x), sin(6.2831853 * luck.x)) * 2.2 * sqrt(luck.y);
    return Particle(vec3(0.0, height_at(atlas, vec2(0.0)) + 0.1, 0.0), age, vec3(outward.x, 11.0 + 2.5 * luck.z, outward.y));
}

@compute @workgroup_size(64)
fn tick(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&particles) {
        return;
    }
    var particle = particles[id.x];
    if particle.age == 0.0 {
        particle = launch(id.x, -LIFETIME * (f32(id.x) + 0.37) / f32(arrayLength(&particles)));
    } else if particle.age > LIFETIME {
        particle = launch(id.x, particle.age - LIFETIME);
    }
    particle.age += TICK;
    if particle.age > 0.0 {
        particle.velocity += GRAVITY * TICK;
        particle.position += particle.velocity * TICK;
        let ground = ground_at(atlas, particle.position);
        if ground.found && particle.position.y < ground.position.y {
            particle.position = ground.position;
            particle.velocity -= (1.0 + BOUNCE) * min(dot(particle.velocity, ground.normal), 0.0) * ground.normal;
            particle.velocity *= 0.9;
        }
    }
    particles[id.x] = particle;
}
