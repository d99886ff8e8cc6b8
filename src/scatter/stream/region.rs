//! The instances of one kind in one square, as the GPU takes them.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bevy::{camera::primitives::Aabb, math::DVec2, prelude::*};
use bytemuck::{Pod, Zeroable};

use crate::{
    scatter::placement::{Grower, Habitat, Point, Sprout},
    terrain::Area,
};

/// `footing.wgsl` has the same.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::scatter) struct Instance {
    /// From the region's corner; y is the height of the ground.
    pub offset: Vec3,
    pub scale: f32,
    /// A quaternion, in 32767ths.
    rotation: [i16; 4],
    pub model: u32,
    /// Random bits, which set it swaying out of step with its neighbours.
    phase: u32,
}

impl Instance {
    fn new(sprout: &Sprout, corner: DVec2) -> Self {
        let offset = (sprout.point.place() - corner).as_vec2();
        Self {
            offset: vec3(offset.x, sprout.height, offset.y),
            scale: sprout.scale,
            rotation: sprout.rotation.to_array().map(|part| (part * 32767.0).round() as i16),
            model: sprout.model,
            phase: ((sprout.point.x ^ sprout.point.z << 7) as u32).wrapping_mul(0x9e37_79b1),
        }
    }

    fn point(&self, corner: DVec2) -> Point {
        Point::at(corner + self.offset.xz().as_dvec2())
    }

    pub fn rotation(&self) -> Quat {
        Quat::from_array(self.rotation.map(f32::from)).normalize()
    }

    pub fn sprout(&self, corner: DVec2) -> Sprout {
        let rotation = self.rotation();
        Sprout { point: self.point(corner), height: self.offset.y, rotation, scale: self.scale, model: self.model }
    }
}

pub(in crate::scatter) struct Region {
    /// No other region has the same.
    pub serial: u64,
    /// In map space.
    pub corner: DVec2,
    /// Row by row.
    pub instances: Vec<Instance>,
    /// Around their offsets.
    feet: Aabb,
    largest_scale: f32,
}

impl Region {
    /// That of the kind with this index in `area`. Outside the `stale` part it has the instances of `old`.
    pub(super) async fn grow(habitat: Habitat, kind: usize, area: Area, stale: Area, old: Option<Arc<Self>>) -> Self {
        static REGIONS: AtomicU64 = AtomicU64::new(0);
        let sprouts = match Grower::new(&habitat, stale) {
            Some(mut grower) => grower.sprouts_with_pauses(kind).await,
            None => Vec::new(),
        };
        let corner = area.min;
        let (min, end) = (Point::at(stale.min), Point::at(stale.max));
        let is_stale = |point: Point| (min.x..end.x).contains(&point.x) && (min.z..end.z).contains(&point.z);
        let kept = old.iter().flat_map(|old| &old.instances).filter(|instance| !is_stale(instance.point(corner)));

        let mut instances: Vec<_> =
            kept.copied().chain(sprouts.iter().map(|sprout| Instance::new(sprout, corner))).collect();
        instances.sort_by_key(|instance| instance.point(corner));
        instances.shrink_to_fit();
        Self {
            serial: REGIONS.fetch_add(1, Relaxed),
            corner,
            feet: Aabb::enclosing(instances.iter().map(|instance| instance.offset)).unwrap_or_default(),
            largest_scale: instances.iter().map(|instance| instance.scale).fold(0.0, f32::max),
            instances,
        }
    }

    /// From its corner, for models that `reach` this far from their origins.
    pub fn bounds(&self, reach: f32) -> Aabb {
        Aabb { half_extents: self.feet.half_extents + reach * self.largest_scale, ..self.feet }
    }

    /// Those whose offsets along z are from `first` to `last`.
    pub fn rows(&self, first: f32, last: f32) -> &[Instance] {
        let start = self.instances.partition_point(|instance| instance.offset.z < first);
        let end = self.instances.partition_point(|instance| instance.offset.z <= last);
        &self.instances[start..end.max(start)]
    }
}
