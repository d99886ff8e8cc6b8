//! A model's triangles and colours in main memory, for baking its impostor and for picking.

use std::sync::Arc;

use bevy::{
    asset::{ReflectAsset, UntypedAssetId},
    math::Affine2,
    mesh::VertexAttributeValues,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    reflect::ReflectPath,
};

use super::{Extent, Lack, Part};
use crate::{maps::swatch::Swatch, tangent::math::complete_normal};

/// In texels: an impostor shows no finer detail of a texture.
const SWATCH_SIDE: u32 = 256;

#[derive(Default)]
pub(in crate::scatter) struct Figure {
    pub(super) pieces: Vec<Piece>,
}

/// The triangles of one part, in the model's space.
pub(super) struct Piece {
    pub triangles: Vec<[Corner; 3]>,
    pub finish: Finish,
}

#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub color: Vec4,
    /// Zero if the mesh has none.
    pub tangent: Vec4,
}

/// The mip levels of an image, from the largest.
#[derive(Clone)]
struct Texture(Arc<[Swatch]>);

impl Texture {
    /// `footprint` is the length of a pixel in UV. The level is the one under that, since none is filtered.
    #[inline]
    fn at(&self, uv: Vec2, footprint: f32) -> Vec4 {
        let texels = (footprint * self.0[0].size().x as f32) as u32;
        self.0[(texels.max(1).ilog2() as usize).min(self.0.len() - 1)].at(uv.fract_gl())
    }
}

/// What is known of a material.
pub(super) struct Finish {
    color: Vec4,
    texture: Option<Texture>,
    normal_map: Option<Texture>,
    /// -1 for a normal map whose green points down.
    green: f32,
    uv_transform: Affine2,
    /// The least alpha that shows.
    cutoff: f32,
    /// Whether normals are turned round on the back.
    pub is_double_sided: bool,
    /// Its perceptual roughness and its reflectance.
    gloss: Vec2,
}

/// What the models of one kind have read.
#[derive(Default)]
pub(super) struct Swatches {
    of_images: HashMap<AssetId<Image>, Option<Texture>>,
    pub sources: HashSet<UntypedAssetId>,
}

/// A field of a material, or of the one that it extends.
fn field<T: Reflect + Clone>(material: Option<&dyn Reflect>, name: &str) -> Option<T> {
    let material = material?.as_partial_reflect();
    name.element::<T>(material).ok().or_else(|| format!("base.{name}").as_str().element::<T>(material).ok()).cloned()
}

impl Finish {
    fn new(world: &World, part: &Part, swatches: &mut Swatches) -> Result<Self, Lack> {
        let server = world.get_resource::<AssetServer>();
        let handle = &part.material.material;
        swatches.sources.insert(handle.id());
        let assets =
            world.resource::<AppTypeRegistry>().read().get_type_data::<ReflectAsset>(handle.type_id()).cloned();
        let material =
            assets.map(|assets| assets.get(world, handle.id()).ok_or_else(|| Lack::of(handle.clone(), server)));
        let material = material.transpose()?;

        let mut texture = |name: &str| {
            let Some(handle) = field::<Option<Handle<Image>>>(material, name).flatten() else { return Ok(None) };
            swatches.sources.insert(handle.id().untyped());
            let image =
                world.resource::<Assets<Image>>().get(&handle).ok_or_else(|| Lack::of(handle.clone(), server))?;
            let read = || Swatch::levels(image, SWATCH_SIDE).ok().map(|levels| Texture(levels.into()));
            Ok(swatches.of_images.entry(handle.id()).or_insert_with(read).clone())
        };
        Ok(Self {
            color: field(material, "base_color").unwrap_or(Color::srgb(0.5, 0.5, 0.5)).to_linear().to_vec4(),
            texture: texture("base_color_texture")?,
            normal_map: texture("normal_map_texture")?,
            green: if field(material, "flip_normal_map_y").unwrap_or(false) { -1.0 } else { 1.0 },
            uv_transform: field(material, "uv_transform").unwrap_or_default(),
            cutoff: match field(material, "alpha_mode").unwrap_or_default() {
                AlphaMode::Opaque => f32::NEG_INFINITY,
                AlphaMode::Mask(cutoff) => cutoff,
                _ => 0.5,
            },
            is_double_sided: field(material, "double_sided").unwrap_or(false),
            gloss: vec2(
                field(material, "perceptual_roughness").unwrap_or(0.9),
                field(material, "reflectance").unwrap_or(0.5),
            ),
        })
    }

    /// The linear colour at a point of a triangle, unless it is cut out there. `footprint` is a pixel's length in UV.
    #[inline]
    pub fn color_at(&self, corners: &[Corner; 3], shares: Vec3, footprint: f32) -> Option<Vec3> {
        let [a, b, c] = corners;
        let mut color = self.color * (a.color * shares.x + b.color * shares.y + c.color * shares.z);
        if let Some(texture) = &self.texture {
            color *= texture.at(a.uv * shares.x + b.uv * shares.y + c.uv * shares.z, footprint);
        }
        (color.w >= self.cutoff).then(|| color.xyz())
    }

    /// The normal there, of any length.
    #[inline]
    pub fn normal_at(&self, [a, b, c]: &[Corner; 3], shares: Vec3, footprint: f32) -> Vec3 {
        let normal = a.normal * shares.x + b.normal * shares.y + c.normal * shares.z;
        let Some(map) = self.normal_map.as_ref().filter(|_| a.tangent != Vec4::ZERO) else { return normal };
        let tangent = a.tangent * shares.x + b.tangent * shares.y + c.tangent * shares.z;
        let texel = map.at(a.uv * shares.x + b.uv * shares.y + c.uv * shares.z, footprint);
        let mapped = complete_normal(texel.xy() * 2.0 - 1.0);
        mapped.x * tangent.xyz() + mapped.y * self.green * tangent.w * normal.cross(tangent.xyz()) + mapped.z * normal
    }
}

impl Piece {
    /// Triangles that are not finite, or that name a vertex which is not there, are left out.
    fn new(mesh: &Mesh, part: &Part, finish: Finish) -> Self {
        let floats =
            |attribute| mesh.attribute(attribute).and_then(VertexAttributeValues::as_float3).unwrap_or_default();
        let (positions, normals) = (floats(Mesh::ATTRIBUTE_POSITION), floats(Mesh::ATTRIBUTE_NORMAL));
        let uvs = match mesh.attribute(Mesh::ATTRIBUTE_UV_0) {
            Some(VertexAttributeValues::Float32x2(uvs)) => &uvs[..],
            _ => &[],
        };
        let [colors, tangents] =
            [Mesh::ATTRIBUTE_COLOR, Mesh::ATTRIBUTE_TANGENT].map(|attribute| match mesh.attribute(attribute) {
                Some(VertexAttributeValues::Float32x4(values)) => &values[..],
                _ => &[],
            });
        let turn_normal = part.model_from_part.matrix3.inverse().transpose();
        let corner = |index: usize| {
            let corner = Corner {
                position: part.model_from_part.transform_point3((*positions.get(index)?).into()),
                normal: (turn_normal * normals.get(index).map_or(Vec3::Y, |&normal| normal.into()))
                    .normalize_or(Vec3::Y),
                uv: finish.uv_transform.transform_point2(uvs.get(index).copied().unwrap_or_default().into()),
                color: colors.get(index).map_or(Vec4::ONE, |&color| color.into()),
                tangent: tangents.get(index).map_or(Vec4::ZERO, |&[x, y, z, sign]| {
                    part.model_from_part.transform_vector3(vec3(x, y, z)).normalize_or_zero().extend(sign)
                }),
            };
            (corner.position.length() < 1e6).then_some(corner)
        };
        let indices: Vec<_> =
            mesh.indices().map_or_else(|| (0..positions.len()).collect(), |indices| indices.iter().collect());
        let triangles =
            indices.as_chunks().0.iter().filter_map(|&[a, b, c]| Some([corner(a)?, corner(b)?, corner(c)?]));
        Self { triangles: triangles.collect(), finish }
    }
}

impl Figure {
    pub(super) fn new(world: &World, parts: &[Part], swatches: &mut Swatches) -> Result<Self, Lack> {
        let pieces = parts.iter().map(|part| {
            let mesh = world.resource::<Assets<Mesh>>().get(&part.mesh).ok_or(Lack::Loading)?;
            Ok(Piece::new(mesh, part, Finish::new(world, part, swatches)?))
        });
        Ok(Self { pieces: pieces.collect::<Result<_, _>>()? })
    }

    pub(super) fn points(&self) -> impl Iterator<Item = Vec3> + Clone {
        self.pieces.iter().flat_map(|piece| piece.triangles.as_flattened()).map(|corner| corner.position)
    }

    pub fn extent(&self) -> Extent {
        Extent::around(self.points())
    }

    /// The perceptual roughness and the reflectance of its largest part.
    pub fn gloss(&self) -> Vec2 {
        let area = |piece: &&Piece| {
            let areas = piece
                .triangles
                .iter()
                .map(|corners| Triangle3d { vertices: corners.map(|corner| corner.position) }.area());
            bevy::math::FloatOrd(areas.sum())
        };
        self.pieces.iter().max_by_key(area).map_or(Vec2::X, |piece| piece.finish.gloss)
    }

    /// How many times `direction` from `origin` it is first met, up to `limit`, and the triangle's normal.
    pub fn cast(&self, origin: Vec3, direction: Vec3, limit: f32) -> Option<(f32, Vec3)> {
        let triangles =
            self.pieces.iter().flat_map(|piece| piece.triangles.iter().map(move |corners| (piece, corners)));
        // Möller and Trumbore, 1997.
        let hits = triangles.filter_map(|(piece, corners)| {
            let [a, b, c] = corners.map(|corner| corner.position);
            let normal = (b - a).cross(c - a);
            let facing = -direction.dot(normal);
            let swept = (origin - a).cross(direction) / facing;
            let (toward_b, toward_c) = ((c - a).dot(swept), (a - b).dot(swept));
            let shares = vec3(1.0 - toward_b - toward_c, toward_b, toward_c);
            let distance = (origin - a).dot(normal) / facing;
            let is_met = shares.cmpge(Vec3::ZERO).all() && (0.0..=limit).contains(&distance);
            (is_met && piece.finish.color_at(corners, shares, 0.0).is_some())
                .then(|| (distance, normal * facing.signum()))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}
