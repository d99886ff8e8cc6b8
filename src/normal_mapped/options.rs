//! The choices that a [`NormalMapped`](super::NormalMapped) offers. Each compiles its own shader.

use bevy::prelude::*;

/// Where the normals come from. If that map is missing, the other is used.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum NormalSource {
    /// The normal map: one sample.
    #[default]
    NormalMap,
    /// The height map's slope between neighbouring texels: four samples.
    CentralDifferences,
    /// The height map's slope between neighbouring pixels: one sample, and coarser.
    ScreenDerivatives,
}

/// How the maps are laid on the mesh.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum MapProjection {
    /// By the mesh's first UVs. A mesh with none gets [`MapProjection::ObjectTriplanar`].
    #[default]
    Uv,
    /// Along the world's three axes, once for each world unit.
    WorldTriplanar,
    /// Along the entity's three axes, once for each local unit, so that the maps move with it.
    ObjectTriplanar,
}

/// How the height map shifts the other maps, to give depth.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum Parallax {
    /// Not at all.
    #[default]
    Off,
    /// By the height at the unshifted point: one sample.
    Simple,
    /// To where the eye's ray meets the heights, so that bumps hide what lies behind them.
    Occlusion,
    /// The same, and bumps cast shadows on each other. It is always drawn in the forward pass.
    ShadowedOcclusion,
}

/// How the surface answers to the scene's lights.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum Lighting {
    /// Bevy's physically based lighting, as `StandardMaterial` has it.
    #[default]
    Pbr,
    /// Classic Blinn-Phong from the ambient, directional, point and spot lights, with their
    /// shadows. It is always drawn in the forward pass.
    BlinnPhong,
    /// The colour alone.
    Unlit,
}

/// Shows one of the shader's values in place of the lit colour. A world vector v is stored as
/// v / 2 + 1 / 2.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[non_exhaustive]
pub enum NormalMappedDebugView {
    /// The usual look.
    #[default]
    Off,
    /// The mapped normal.
    Normals,
    /// The direction of +u.
    Tangents,
    /// The direction up the image.
    Bitangents,
    /// The fractional part of the UV, after parallax, in red and green.
    Uvs,
}
