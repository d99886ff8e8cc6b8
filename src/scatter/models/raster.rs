//! Draws a figure from one side, on the CPU. So a bake needs no camera in the game's world.

use bevy::prelude::*;

use super::figure::{Corner, Figure, Finish};

/// What one sample sees.
#[derive(Clone, Copy)]
pub(super) struct Sight {
    pub color: Vec3,
    /// In the model's space.
    pub normal: Vec3,
    /// Toward the viewer. Minus infinity where there is nothing.
    pub depth: f32,
}

pub(super) struct Raster {
    pub side: usize,
    /// Row by row, from the top.
    pub sights: Vec<Sight>,
    /// In the model's space: nothing below this is drawn.
    floor: f32,
}

impl Raster {
    /// `project` gives x and y from -1 to 1 across the picture, with y up, and the depth.
    pub fn of(figure: &Figure, side: usize, floor: f32, project: impl Fn(Vec3) -> Vec3) -> Self {
        let nothing = Sight { color: Vec3::ZERO, normal: Vec3::ZERO, depth: f32::NEG_INFINITY };
        let mut raster = Self { side, sights: vec![nothing; side * side], floor };
        // Samples lie on whole numbers.
        let half = side as f32 / 2.0;
        let in_samples =
            |corner: Corner| project(corner.position) * vec3(half, -half, 1.0) + vec3(half - 0.5, half - 0.5, 0.0);
        for piece in &figure.pieces {
            for corners in &piece.triangles {
                raster.draw(corners, corners.map(in_samples), &piece.finish);
            }
        }
        raster
    }

    fn draw(&mut self, corners: &[Corner; 3], [a, b, c]: [Vec3; 3], finish: &Finish) {
        let area = (b - a).xy().perp_dot((c - a).xy());
        let first = a.min(b).min(c).xy().ceil().max(Vec2::ZERO).as_usizevec2();
        let end = (a.max(b).max(c).xy().floor() + 1.0).min(Vec2::splat(self.side as f32)).as_usizevec2();
        if area.abs() < 1e-9 {
            return;
        }
        // Each corner's share changes evenly across the picture.
        let along_x = vec3(b.y - c.y, c.y - a.y, a.y - b.y) / area;
        let along_y = vec3(c.x - b.x, a.x - c.x, b.x - a.x) / area;
        let in_uv = |step: Vec3| (corners[0].uv * step.x + corners[1].uv * step.y + corners[2].uv * step.z).length();
        let footprint = in_uv(along_x).max(in_uv(along_y));
        let depths = vec3(a.z, b.z, c.z);
        let heights = Vec3::from(corners.map(|corner| corner.position.y));
        // Rows run down, which turns the winding round.
        let facing = if finish.is_double_sided && area > 0.0 { -1.0 } else { 1.0 };
        for row in first.y..end.y {
            let at_row = Vec3::X + along_y * (row as f32 - a.y) - along_x * a.x;
            // The columns at which no share is below 0.
            let crossings = -at_row / along_x;
            let from = Vec3::select(along_x.cmpgt(Vec3::ZERO), crossings, Vec3::NEG_INFINITY).max_element();
            let to = Vec3::select(along_x.cmplt(Vec3::ZERO), crossings, Vec3::INFINITY).min_element();
            for column in first.x.max(from.ceil() as usize)..end.x.min((to.floor() + 1.0) as usize) {
                let shares = at_row + along_x * column as f32;
                let sight = &mut self.sights[row * self.side + column];
                let depth = shares.dot(depths);
                if depth > sight.depth
                    && shares.dot(heights) >= self.floor
                    && let Some(color) = finish.color_at(corners, shares, footprint)
                {
                    *sight = Sight { color, normal: facing * finish.normal_at(corners, shares, footprint), depth };
                }
            }
        }
    }
}
