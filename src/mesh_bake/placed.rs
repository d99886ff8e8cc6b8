//! Reads the triangles of meshes into one space.

use bevy::{
    math::{DAffine3, DVec3},
    mesh::{Indices, MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues},
    prelude::*,
};

use super::BakeError;

/// A mesh, and where it stands for a bake. A `Mesh`, a `&Mesh`, or either in a pair with its transform converts to it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::tangent::MeshBake;
/// let stud = Mesh::from(Sphere::new(0.1));
/// let studs = [-0.3, 0.0, 0.3].map(|x| (&stud, Transform::from_xyz(x, 0.0, 0.0)));
/// let plate = Mesh::from(Rectangle::default());
/// let baked = MeshBake::default().with_size(UVec2::splat(64)).bake(studs, [plate]);
/// # assert!(baked.is_ok());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlacedMesh {
    /// Its skin and morph targets are ignored.
    pub mesh: Mesh,
    /// From the mesh to the space that all the meshes share.
    pub transform: GlobalTransform,
}

impl From<Mesh> for PlacedMesh {
    fn from(mesh: Mesh) -> Self {
        Self { mesh, transform: default() }
    }
}

impl From<&Mesh> for PlacedMesh {
    fn from(mesh: &Mesh) -> Self {
        mesh.clone().into()
    }
}

impl<T: Into<GlobalTransform>> From<(Mesh, T)> for PlacedMesh {
    fn from((mesh, transform): (Mesh, T)) -> Self {
        Self { mesh, transform: transform.into() }
    }
}

impl<T: Into<GlobalTransform>> From<(&Mesh, T)> for PlacedMesh {
    fn from((mesh, transform): (&Mesh, T)) -> Self {
        (mesh.clone(), transform).into()
    }
}

/// Where rays are cast: the simple mesh lies around its origin, with a diagonal of [`Self::DIAGONAL`].
/// So the same tolerances suit a ring and a mountain.
pub(super) struct BakeSpace {
    center: DVec3,
    scale: f64,
}

impl BakeSpace {
    pub const DIAGONAL: f32 = 100.0;

    pub fn around(points: impl Iterator<Item = DVec3>) -> Self {
        let (min, max) = points
            .filter(|point| point.is_finite())
            .fold((DVec3::MAX, DVec3::MIN), |(min, max), point| (min.min(point), max.max(point)));
        Self { center: min.midpoint(max), scale: f64::from(Self::DIAGONAL) / min.distance(max) }
    }

    pub fn length_in(&self, length: f32) -> f32 {
        (f64::from(length) * self.scale) as f32
    }

    pub fn length_out(&self, length: f32) -> f32 {
        (f64::from(length) / self.scale) as f32
    }

    pub fn point_out(&self, point: Vec3A) -> Vec3 {
        (point.as_dvec3() / self.scale + self.center).as_vec3()
    }
}

/// A mesh whose vertices and indices have been checked.
pub(super) struct Readable<'a> {
    pub positions: &'a [[f32; 3]],
    pub normals: Option<&'a [[f32; 3]]>,
    pub triangles: Vec<[u32; 3]>,
    mesh: &'a Mesh,
    transform: DAffine3,
}

impl<'a> Readable<'a> {
    /// `role` names the mesh in an error.
    pub fn new(placed: &'a PlacedMesh, role: &'static str) -> Result<Self, BakeError> {
        let (mesh, fault) = (&placed.mesh, |fault| BakeError::Mesh { mesh: role, fault });
        let (Ok(mut attributes), Ok(indices)) = (mesh.try_attributes(), mesh.try_indices_option()) else {
            return Err(fault("is only on the GPU; load it with `RenderAssetUsages::MAIN_WORLD`"));
        };
        let vectors = |attribute| mesh.attribute(attribute).and_then(VertexAttributeValues::as_float3);
        let positions = vectors(Mesh::ATTRIBUTE_POSITION).ok_or(fault("has no positions of three floats"))?;
        if attributes.any(|(_, values)| values.len() != positions.len()) {
            return Err(fault("has attributes of different lengths; give each a value for every vertex"));
        }

        let corners: Vec<u32> = match indices {
            Some(Indices::U32(indices)) => indices.clone(),
            Some(Indices::U16(indices)) => indices.iter().map(|&index| index.into()).collect(),
            None => (0..positions.len() as u32).collect(),
        };
        let restart = if matches!(indices, Some(Indices::U16(_))) { u16::MAX.into() } else { u32::MAX };
        let triangles = match mesh.primitive_topology() {
            PrimitiveTopology::TriangleList => corners.as_chunks().0.to_vec(),
            PrimitiveTopology::TriangleStrip => corners.split(|&index| index == restart).flat_map(of_strip).collect(),
            topology => return Err(BakeError::NotTriangles { mesh: role, topology }),
        };
        if triangles.as_flattened().iter().any(|&index| index as usize >= positions.len()) {
            return Err(fault("has an index beyond its last vertex; export it again"));
        }
        let transform = placed.transform.affine().as_daffine3();
        Ok(Self { positions, normals: vectors(Mesh::ATTRIBUTE_NORMAL), triangles, mesh, transform })
    }

    pub fn attribute(&self, attribute: MeshVertexAttribute) -> Option<&'a VertexAttributeValues> {
        self.mesh.attribute(attribute)
    }

    /// Those that a triangle uses, in the space that the meshes share.
    pub fn corners(&self) -> impl Iterator<Item = DVec3> {
        self.triangles.as_flattened().iter().map(|&index| self.shared_point(self.positions[index as usize]))
    }

    fn shared_point(&self, position: [f32; 3]) -> DVec3 {
        self.transform.transform_point3(Vec3::from(position).as_dvec3())
    }

    /// A tangent as Bevy's vertex shader leaves it.
    pub fn place_tangent(&self, tangent: Vec4) -> Vec4 {
        let direction = (self.transform.matrix3 * tangent.xyz().as_dvec3()).normalize_or_zero();
        direction.as_vec3().extend(tangent.w * self.transform.matrix3.determinant().signum() as f32)
    }
}

fn of_strip(strip: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    strip.array_windows().enumerate().map(|(place, &[a, b, c])| if place % 2 == 0 { [a, b, c] } else { [b, a, c] })
}

/// The triangles of several meshes, in bake space. Each has an area, and runs anticlockwise seen from outside.
#[derive(Default)]
pub(super) struct Soup {
    pub positions: Vec<Vec3A>,
    /// Zero where a mesh has none.
    pub normals: Vec<Vec3A>,
    pub triangles: Vec<[u32; 3]>,
    pub skipped_triangles: usize,
}

impl Soup {
    pub fn new(meshes: &[Readable], space: &BakeSpace, role: &'static str) -> Result<Self, BakeError> {
        let mut soup = Self::default();
        meshes.iter().for_each(|mesh| soup.add(mesh, space));
        if soup.triangles.is_empty() {
            return Err(no_triangles(role));
        }
        Ok(soup)
    }

    fn add(&mut self, mesh: &Readable, space: &BakeSpace) {
        let first = self.positions.len() as u32;
        let point = |&position| ((mesh.shared_point(position) - space.center) * space.scale).as_vec3a();
        self.positions.extend(mesh.positions.iter().map(point));

        let is_mirrored = mesh.transform.matrix3.determinant() < 0.0;
        let axes = mesh.transform.matrix3;
        let for_normals = if axes.determinant().is_normal() { axes.inverse().transpose() } else { axes * 0.0 };
        let normal = |&normal| (for_normals * Vec3::from(normal).as_dvec3()).normalize_or_zero().as_vec3a();
        self.normals.extend(mesh.normals.unwrap_or_default().iter().map(normal));
        self.normals.resize(self.positions.len(), Vec3A::ZERO);

        self.triangles.reserve(mesh.triangles.len());
        for &[a, b, c] in &mesh.triangles {
            let triangle = if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|index| first + index);
            if has_area(self.corners(triangle)) {
                self.triangles.push(triangle);
            } else {
                self.skipped_triangles += 1;
            }
        }
    }

    #[inline]
    pub fn corners(&self, [a, b, c]: [u32; 3]) -> [Vec3A; 3] {
        [self.positions[a as usize], self.positions[b as usize], self.positions[c as usize]]
    }
}

pub(super) fn no_triangles(role: &'static str) -> BakeError {
    BakeError::Mesh { mesh: role, fault: "has no triangle with an area; check its vertices and its scale" }
}

fn has_area([a, b, c]: [Vec3A; 3]) -> bool {
    /// The areas of boxes that reach further would overflow in the tree.
    const FURTHEST: f32 = 1e12;
    (b - a).cross(c - a).length_squared().is_normal() && a.abs().max(b.abs()).max(c.abs()).max_element() < FURTHEST
}

/// The value between three corners.
#[inline]
pub(super) fn blend([a, b, c]: [Vec3A; 3], weights: Vec3) -> Vec3A {
    a * weights.x + b * weights.y + c * weights.z
}
