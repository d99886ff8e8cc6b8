//! Skylines: the one that was drawn, and the one that a map's samples give.

use bevy::{math::DVec2, prelude::*};
use bevy_relief::prelude::*;

use super::{Picture, Rig, looking};

/// The middle 4096 metres of the default landscape.
pub fn baked_landscape() -> Heightmap {
    let mut server = Rig::server(TerrainPlugin::default());
    let terrain = server.spawn(Terrain::default().with_size(Vec2::splat(4096.0)));
    server.frames(1);
    let grid = server.query(|query| query.height_grid(terrain, Rect::new(-2048.0, -2048.0, 2048.0, 2048.0))).unwrap();
    Heightmap::new(grid.size, grid.heights).unwrap()
}

/// Where world x and z lie among the samples of a map that is centred on the origin.
fn in_cells(map: &Heightmap, point: Vec2) -> DVec2 {
    point.as_dvec2() / map.cell_size().as_dvec2() + (map.size() - 1).as_dvec2() / 2.0
}

/// The height of the map's triangles, or nothing beyond its edge.
fn height(map: &Heightmap, cells: DVec2) -> Option<f64> {
    let last = (map.size() - 1).as_dvec2();
    if cells.min_element() < -1e-6 || (cells - last).max_element() > 1e-6 {
        return None;
    }
    let corner = cells.min(last - 1.0).as_uvec2();
    let DVec2 { x, y } = cells - corner.as_dvec2();
    let at = |x, y| f64::from(map.height(corner + uvec2(x, y)).unwrap());
    Some(if x + y <= 1.0 {
        at(0, 0) * (1.0 - x - y) + at(1, 0) * x + at(0, 1) * y
    } else {
        at(1, 1) * (x + y - 1.0) + at(1, 0) * (1.0 - y) + at(0, 1) * (1.0 - x)
    })
}

/// Eight level cameras anywhere on the map, facing any way, 10 to 150 metres above the ground.
pub fn seeded_poses(map: &Heightmap) -> [Transform; 8] {
    let mut random = fastrand::Rng::with_seed(1);
    let size = (map.size() - 1).as_vec2() * map.cell_size();
    [(); 8].map(|()| {
        let spot = (vec2(random.f32(), random.f32()) - 0.5) * size;
        let ground = height(map, in_cells(map, spot)).unwrap() as f32;
        let eye = vec3(spot.x, ground + 10.0 + 140.0 * random.f32(), spot.y);
        let heading = Vec2::from_angle(std::f32::consts::TAU * random.f32());
        looking(eye, eye + 100.0 * vec3(heading.x, 0.0, heading.y))
    })
}

/// For each column, the first row that is ground, seen by a level camera with the default lens.
pub fn true_skyline(map: &Heightmap, pose: &Transform, size: UVec2) -> Vec<u32> {
    let focal_length = size.y as f32 / 2.0 / (PerspectiveProjection::default().fov / 2.0).tan();
    let start = in_cells(map, pose.translation.xz());
    let column = |x: u32| {
        // Its length is such that a distance along it is a depth in view.
        let heading = *pose.forward() + pose.right() * (x as f32 + 0.5 - size.x as f32 / 2.0) / focal_length;
        let heading = heading.xz().as_dvec2() / map.cell_size().as_dvec2();
        // The ground is straight between the triangles' edges, so its highest point lies on one.
        let mut steepest = f64::MIN;
        for across in [DVec2::X, DVec2::Y, DVec2::ONE] {
            let (from, speed) = (start.dot(across), heading.dot(across));
            let first_edge = if speed > 0.0 { from.floor() + 1.0 } else { from.ceil() - 1.0 };
            for edge in (0..).map(|step| first_edge + f64::from(step) * speed.signum()) {
                let depth = (edge - from) / speed;
                let Some(height) = height(map, start + heading * depth).filter(|_| depth.is_finite()) else { break };
                steepest = steepest.max((height - f64::from(pose.translation.y)) / depth);
            }
        }
        ((size.y as f32 / 2.0 - steepest as f32 * focal_length - 0.5).ceil() as u32).min(size.y)
    };
    (0..size.x).map(column).collect()
}

/// How far drawn skylines are from the true ones.
#[derive(Default, Debug)]
pub struct SkylineErrors {
    /// In pixels, for each column of each picture.
    columns: Vec<u32>,
    /// [`SkylineErrors::within_two`] of each picture alone.
    by_pose: Vec<f64>,
}

fn share_within_two(errors: &[u32]) -> f64 {
    errors.iter().filter(|&&error| error <= 2).count() as f64 / errors.len() as f64
}

impl SkylineErrors {
    /// The picture must have a black sky.
    pub fn add(&mut self, picture: &Picture, truth: &[u32]) {
        let drawn = |x| (0..picture.size.y).find(|&y| picture.color(uvec2(x, y)) != Vec3::ZERO);
        let errors: Vec<_> =
            (0..).zip(truth).map(|(x, row)| drawn(x).unwrap_or(picture.size.y).abs_diff(*row)).collect();
        self.by_pose.push(share_within_two(&errors));
        self.columns.extend(errors);
    }

    /// The part of all columns that is within 2 pixels.
    pub fn within_two(&self) -> f64 {
        share_within_two(&self.columns)
    }

    pub fn within_two_at_the_worst_pose(&self) -> f64 {
        self.by_pose.iter().copied().fold(1.0, f64::min)
    }

    pub fn worst(&self) -> u32 {
        self.columns.iter().copied().max().unwrap()
    }
}

impl std::fmt::Display for SkylineErrors {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [all, least] = [self.within_two(), self.within_two_at_the_worst_pose()].map(|part| 100.0 * part);
        write!(f, "{all:.1}% of columns within 2 pixels ({least:.1}% at the worst pose), the worst {}", self.worst())
    }
}
