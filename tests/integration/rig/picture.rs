//! What a camera drew.

use bevy::{camera::RenderTarget, prelude::*};

use super::{Rig, mean_and_worst};

#[derive(PartialEq)]
pub struct Picture {
    pub size: UVec2,
    pub pixels: Vec<[u8; 3]>,
}

impl Rig {
    /// The last frame.
    pub fn glimpse(&mut self, camera: Entity) -> Picture {
        let image = self.get::<RenderTarget>(camera).as_image().unwrap().clone();
        let (size, bytes) = self.read_image(&image);
        Picture { size, pixels: bytes.chunks(4).map(|rgba| [rgba[0], rgba[1], rgba[2]]).collect() }
    }

    /// A frame once everything has settled.
    #[track_caller]
    pub fn picture(&mut self, camera: Entity) -> Picture {
        self.settle();
        self.glimpse(camera)
    }

    pub fn pixel_of(&self, camera: Entity, point: Vec3) -> UVec2 {
        self.get::<Camera>(camera).world_to_viewport(self.get(camera), point).unwrap().as_uvec2()
    }

    pub fn ray_through(&self, camera: Entity, pixel: UVec2) -> Ray3d {
        self.get::<Camera>(camera).viewport_to_world(self.get(camera), pixel.as_vec2() + 0.5).unwrap()
    }
}

impl Picture {
    /// From 0 to 255.
    pub fn color(&self, pixel: UVec2) -> Vec3 {
        self.pixels[(pixel.y * self.size.x + pixel.x) as usize].map(f32::from).into()
    }

    /// In a view of normals.
    pub fn normal(&self, pixel: UVec2) -> Vec3 {
        self.color(pixel) / 127.5 - 1.0
    }

    /// The part of the pixels that is not black.
    pub fn coverage(&self) -> f32 {
        self.pixels.iter().filter(|pixel| **pixel != [0; 3]).count() as f32 / self.pixels.len() as f32
    }

    /// The mean and the largest difference of a channel, from 0 to 255.
    pub fn difference(&self, other: &Self) -> (f32, f32) {
        mean_and_worst(
            self.pixels.as_flattened().iter().zip(other.pixels.as_flattened()).map(|(a, b)| a.abs_diff(*b).into()),
        )
    }
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a picture of {} with coverage {}", self.size, self.coverage())
    }
}
