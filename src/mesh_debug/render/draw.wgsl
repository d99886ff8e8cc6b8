// Normal lines and wireframes. The instance index picks the job.

#import bevy_render::view::View
#import bevy_relief::mesh_debug_source as source

@group(0) @binding(3) var<uniform> view: View;

struct Line {
    @builtin(position) clip_position: vec4f,
    @location(0) color: vec3f,
}

@vertex
fn line_vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Line {
    let job = source::jobs[instance];
    let tip = f32(index % 2u);
    var root: vec3f;
    var direction: vec3f;
    var color: vec3f;
    if job.effect == source::FACES {
        let corners = source::local_triangle(job, index / 2u);
        root = corners * vec3(1.0 / 3.0);
        direction = source::face_normal(job, corners);
        color = vec3(0.0, 1.0 - tip, 1.0);
    } else {
        let vertex = source::vertex_offset(job, index / 2u);
        root = source::read_vector(job.position + vertex);
        direction = source::normal_to_world(job, source::read_direction(job, job.normal + vertex).xyz);
        color = vec3(1.0, 1.0 - tip, 0.0);
        if job.effect != source::NORMALS {
            let local_tangent = source::read_direction(job, job.tangent + vertex);
            let tangent = source::unit(source::linear_part(job) * local_tangent.xyz);
            let handedness = local_tangent.w * sign(determinant(source::linear_part(job)));
            direction = select(tangent, handedness * source::unit(cross(direction, tangent)), job.effect == source::BITANGENTS);
            color = select(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), job.effect == source::BITANGENTS);
        }
    }
    let world_position = job.world_from_local * vec4(root, 1.0) + vec4(direction * job.amount * tip, 0.0);
    return Line(view.clip_from_world * world_position, color);
}

@fragment
fn line_fragment(in: Line) -> @location(0) vec4f {
    return vec4(in.color, 1.0);
}

struct Wire {
    @builtin(position) clip_position: vec4f,
    @location(0) barycentric: vec3f,
    @location(1) @interpolate(flat) color: vec4f,
    @location(2) @interpolate(flat) width: f32,
}

@vertex
fn wire_vertex(@builtin(vertex_index) corner: u32, @builtin(instance_index) instance: u32) -> Wire {
    let job = source::jobs[instance];
    let world_position = job.world_from_local * vec4(source::local_position(job, corner), 1.0);
    return Wire(view.clip_from_world * world_position, vec3f(vec3(corner % 3u) == vec3(0u, 1u, 2u)), job.color, job.amount);
}

@fragment
fn wire_fragment(in: Wire) -> @location(0) vec4f {
    let dx = dpdx(in.barycentric);
    let dy = dpdy(in.barycentric);
    let pixels = in.barycentric * inverseSqrt(max(dx * dx + dy * dy, vec3(1e-12)));
    // Each of an edge's two triangles draws half of it.
    let coverage = saturate(in.width / 2.0 + 0.5 - min(min(pixels.x, pixels.y), pixels.z)) * saturate(in.width);
    return vec4(in.color.rgb, in.color.a * coverage);
}
