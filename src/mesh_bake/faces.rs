//! The simple mesh's triangles, and the frame that shaders see on them.

use bevy::{mesh::VertexAttributeValues, prelude::*};

use super::{
    BakeError, PlacedMesh,
    placed::{BakeSpace, Readable, Soup, blend},
    tangents::with_frames,
};

pub(super) const SIMPLE: &str = "simple";

/// In bake space.
pub(super) struct Face {
    pub corners: [Vec3A; 3],
    pub normals: [Vec3A; 3],
    tangents: [Vec4; 3],
    pub uvs: [Vec2; 3],
}

impl Face {
    #[inline]
    pub fn point(&self, weights: Vec3) -> Vec3A {
        blend(self.corners, weights)
    }

    /// Shorter than 1 between the corners.
    #[inline]
    pub fn normal(&self, weights: Vec3) -> Vec3A {
        blend(self.normals, weights)
    }

    pub fn uv(&self, weights: Vec3) -> Vec2 {
        self.uvs[0] * weights.x + self.uvs[1] * weights.y + self.uvs[2] * weights.z
    }

    /// The unit vector that a shader turns into `normal`.
    ///
    /// MikkTSpace's frame is interpolated and left as it is, with axes that are neither of one length
    /// nor at right angles. So this needs its inverse: dot products with the axes are degrees off.
    #[inline]
    pub fn to_tangent_space(&self, weights: Vec3, normal: impl Into<Vec3A>) -> Vec3A {
        let tangent = self.tangents[0] * weights.x + self.tangents[1] * weights.y + self.tangents[2] * weights.z;
        let (x, z) = (Vec3A::from_vec4(tangent), self.normal(weights));
        let y = tangent.w * z.cross(x);
        let normal = normal.into();
        let scaled = Vec3A::new(y.cross(z).dot(normal), z.cross(x).dot(normal), x.cross(y).dot(normal));
        // The determinant has the sign of w.
        (scaled * tangent.w.signum()).normalize_or(Vec3A::Z)
    }
}

pub(super) struct Simple {
    /// With their normals and tangents, each in its own space.
    pub meshes: Vec<Mesh>,
    pub faces: Vec<Face>,
    pub space: BakeSpace,
    pub skipped_triangles: usize,
}

impl Simple {
    pub fn new(meshes: Vec<PlacedMesh>) -> Result<Self, BakeError> {
        let meshes: Vec<_> = meshes.into_iter().map(with_frames).collect::<Result<_, _>>()?;
        let readable: Vec<_> = meshes.iter().map(|mesh| Readable::new(mesh, SIMPLE)).collect::<Result<_, _>>()?;
        let space = BakeSpace::around(readable.iter().flat_map(Readable::corners));
        let soup = Soup::new(&readable, &space, SIMPLE)?;

        let (mut uvs, mut tangents) = (Vec::new(), Vec::new());
        for mesh in &readable {
            let (Some(VertexAttributeValues::Float32x2(own_uvs)), Some(VertexAttributeValues::Float32x4(own_tangents))) =
                (mesh.attribute(Mesh::ATTRIBUTE_UV_0), mesh.attribute(Mesh::ATTRIBUTE_TANGENT))
            else {
                return Err(BakeError::NoUvs);
            };
            uvs.extend(own_uvs.iter().map(|&uv| Vec2::from(uv)));
            tangents.extend(own_tangents.iter().map(|&tangent| mesh.place_tangent(tangent.into())));
        }
        let face = |&triangle: &[u32; 3]| Face {
            corners: soup.corners(triangle),
            normals: triangle.map(|vertex| soup.normals[vertex as usize]),
            tangents: triangle.map(|vertex| tangents[vertex as usize]),
            uvs: triangle.map(|vertex| uvs[vertex as usize]),
        };
        Ok(Self {
            faces: soup.triangles.iter().map(face).collect(),
            meshes: meshes.into_iter().map(|placed| placed.mesh).collect(),
            space,
            skipped_triangles: soup.skipped_triangles,
        })
    }
}
