// Stands a region's instances on the ground as it is drawn.

#import bevy_relief::{drawn_surface::drawn_height, scatter_footing::{Instance, RegionHeader}}

struct Region {
    header: RegionHeader,
    instances: array<Instance>,
}

@group(0) @binding(1) var<storage, read_write> region: Region;

@compute @workgroup_size(64)
fn settle(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&region.instances) {
        let cells = region.instances[id.x].offset.xz * region.header.footing.samples_per_unit;
        let height = drawn_height(region.header.footing.first_sample, region.header.footing.sample_offset + cells);
        region.instances[id.x].offset.y = height;
    }
}
