//! The triangles that Bevy's mesh buffers hold.

use avian3d::parry::{query::PointQuery, shape::Triangle};
use bevy::{
    platform::collections::HashMap,
    prelude::*,
    render::{
        mesh::{RenderMesh, allocator::MeshAllocator},
        render_asset::RenderAssets,
    },
};
use bevy_relief::terrain::TerrainPatch;

use super::Rig;

/// In the meshes' own space, without the triangles that have collapsed.
pub struct Triangles {
    pub all: Vec<[Vec3; 3]>,
    pub to_world: GlobalTransform,
}

impl Rig {
    /// The meshes must share a transform, and have 16-bit indices or none.
    pub fn triangles(&mut self, entities: &[Entity]) -> Triangles {
        let ids: Vec<_> = entities.iter().map(|&entity| self.get::<Mesh3d>(entity).id()).collect();
        let world = self.render_world();
        let (allocator, meshes) = (world.resource::<MeshAllocator>(), world.resource::<RenderAssets<RenderMesh>>());
        let (mut parts, mut shapes) = (Vec::new(), Vec::new());
        for id in &ids {
            let stride = meshes.get(*id).unwrap().layout.0.layout().array_stride;
            let mut add = |slice: bevy::render::mesh::allocator::MeshBufferSlice, stride: u64| {
                parts.push((
                    slice.buffer.clone(),
                    u64::from(slice.range.start) * stride..u64::from(slice.range.end) * stride,
                ));
                slice.range.len()
            };
            shapes.push((
                stride as usize,
                add(allocator.mesh_vertex_slice(id).unwrap(), stride),
                allocator.mesh_index_slice(id).map(|slice| add(slice, 2)),
            ));
        }
        let bytes = self.read_buffers(&parts);
        let (mut rest, mut all) = (&bytes[..], Vec::new());
        for (stride, vertex_count, index_count) in shapes {
            let vertices = rest.split_off(..stride * vertex_count).unwrap();
            let corners: Vec<_> = match index_count {
                Some(count) => rest
                    .split_off(..2 * count)
                    .unwrap()
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&index| u16::from_le_bytes(index).into())
                    .collect(),
                None => (0..vertex_count).collect(),
            };
            let position = |corner: usize| bytemuck::pod_read_unaligned::<Vec3>(&vertices[corner * stride..][..12]);
            let distinct = corners.as_chunks().0.iter().filter(|[a, b, _]| a != b);
            all.extend(distinct.map(|triangle| triangle.map(position)).filter(|[a, b, c]| a != b && b != c && a != c));
        }
        let to_world = entities.first().map(|&entity| *self.get(entity)).unwrap_or_default();
        assert!(entities.iter().all(|&entity| *self.get::<GlobalTransform>(entity) == to_world));
        Triangles { all, to_world }
    }

    pub fn patches(&self, terrain: Entity) -> Vec<Entity> {
        let world = self.app.world();
        let is_shown = |&child: &Entity| {
            world.get::<TerrainPatch>(child).is_some() && self.get::<InheritedVisibility>(child).get()
        };
        world.get::<Children>(terrain).iter().flat_map(|children| children.iter()).filter(is_shown).collect()
    }

    pub fn terrain_triangles(&mut self, terrain: Entity) -> Triangles {
        self.triangles(&self.patches(terrain))
    }
}

impl Triangles {
    pub fn in_world(&self) -> impl Iterator<Item = [Vec3; 3]> {
        self.all.iter().map(|triangle| triangle.map(|corner| self.to_world.transform_point(corner)))
    }

    /// Seen from above.
    pub fn bounds(&self) -> Rect {
        self.all.as_flattened().iter().fold(Rect::EMPTY, |rect, corner| rect.union_point(corner.xz()))
    }

    /// Checks that each edge off the outer rectangle is shared by exactly two triangles, bit for bit.
    #[track_caller]
    pub fn assert_watertight(&self) {
        assert!(!self.all.is_empty());
        let bits = |corner: Vec3| (corner + 0.0).to_array().map(f32::to_bits);
        let mut uses = HashMap::<_, (u32, Vec3, Vec3)>::with_capacity(2 * self.all.len());
        for (from, to) in self.all.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]) {
            uses.entry((bits(from).min(bits(to)), bits(from).max(bits(to)))).or_insert((0, from, to)).0 += 1;
        }
        let Rect { min, max } = self.bounds();
        for (count, from, to) in uses.into_values() {
            let on_rim = [min, max].iter().any(|&rim| (from.xz().cmpeq(rim) & to.xz().cmpeq(rim)).any());
            assert!(count == 2 || (count == 1 && on_rim), "{count} triangles have the edge from {from} to {to}");
        }
    }

    /// From a world point to the nearest triangle.
    pub fn distance_to(&self, point: Vec3) -> f32 {
        let point = self.to_world.affine().inverse().transform_point3(point);
        let is_near =
            |[a, b, c]: &&[Vec3; 3]| (a.min(*b).min(*c) - point).max(point - a.max(*b).max(*c)).max_element() < 5.0;
        let distances = self
            .all
            .iter()
            .filter(is_near)
            .map(|&[a, b, c]| Triangle::new(a, b, c).distance_to_local_point(point, true));
        distances.fold(f32::INFINITY, f32::min)
    }

    /// The world heights of the surface at `side` x `side` points spread evenly over `area`.
    pub fn heights(&self, area: Rect, side: u32) -> Vec<Vec3> {
        let step = area.size() / side as f32;
        let mut points = vec![Vec3::NAN; (side * side) as usize];
        for corners in self.in_world() {
            let [a, b, c] = corners.map(|corner| (corner.xz() - area.min) / step);
            let (first, end) =
                (a.min(b).min(c).ceil().as_uvec2(), (a.max(b).max(c) + 1.0).as_uvec2().min(UVec2::splat(side)));
            for at in super::pixels(end.saturating_sub(first)).map(|offset| first + offset) {
                let point = at.as_vec2();
                let weights =
                    Vec3::from([(b, c), (c, a), (a, b)].map(|(from, to)| (from - point).perp_dot(to - point)))
                        / (b - a).perp_dot(c - a);
                if weights.min_element() >= -1e-4 {
                    points[(at.y * side + at.x) as usize] =
                        Mat3::from_cols(corners[0], corners[1], corners[2]) * weights;
                }
            }
        }
        points
    }
}
