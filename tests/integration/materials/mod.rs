mod frames;
mod library;
mod lighting;
mod maps;
mod sphere;

use bevy::{
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};
use bevy_relief::{normal_mapped::NormalMappedDebugView, prelude::*};

use crate::rig::{Picture, Rig, degrees, looking, mean_and_worst, pixels};

pub const SIZE: UVec2 = uvec2(128, 128);

pub fn image_from<const BYTES: usize>(
    size: UVec2,
    format: TextureFormat,
    texel: impl Fn(UVec2) -> [u8; BYTES],
) -> Image {
    let extent = Extent3d { width: size.x, height: size.y, ..default() };
    Image::new(extent, TextureDimension::D2, pixels(size).flat_map(texel).collect(), format, default())
}

/// Marked as sRGB, as Bevy loads any 8-bit file.
pub fn solid([red, green, blue]: [u8; 3]) -> Image {
    image_from(UVec2::splat(4), TextureFormat::Rgba8UnormSrgb, |_| [red, green, blue, 255])
}

/// A unit square that faces +Z and fills the camera.
pub struct Easel {
    pub rig: Rig,
    pub camera: Entity,
    pub mesh: Entity,
}

impl Easel {
    pub fn new() -> Self {
        Self::on(Rig::new())
    }

    pub fn on(mut rig: Rig) -> Self {
        let camera = rig.flat_camera(SIZE, 1.0, looking(Vec3::Z * 3.0, Vec3::ZERO));
        let mesh = rig.mesh(Rectangle::default(), NormalMapped::default(), default());
        Self { rig, camera, mesh }
    }

    pub fn shape(&mut self, mesh: impl Into<Mesh>, transform: Transform) {
        let mesh = Mesh3d(self.rig.add(mesh));
        self.rig.insert(self.mesh, (mesh, transform));
    }

    pub fn paint(&mut self, material: NormalMapped) -> Picture {
        let material = MeshMaterial3d::<NormalMapped>(self.rig.add(material));
        self.rig.insert(self.mesh, material);
        self.rig.picture(self.camera)
    }

    pub fn normals(&mut self, material: NormalMapped) -> Picture {
        self.paint(material.with_debug_view(NormalMappedDebugView::Normals))
    }
}

/// The mean and the largest angle between two views of normals, where both show something.
pub fn angles(a: &Picture, b: &Picture) -> (f32, f32) {
    let shown = pixels(a.size).filter(|&pixel| a.color(pixel) != Vec3::ZERO && b.color(pixel) != Vec3::ZERO);
    mean_and_worst(shown.map(|pixel| degrees(a.normal(pixel), b.normal(pixel))))
}
