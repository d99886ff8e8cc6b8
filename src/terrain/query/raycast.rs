//! Finds where a ray meets a field's triangles.
//!
//! The ray skips whole squares whose height bounds it clears, in the largest steps that it can. In
//! the smallest squares that it cannot skip, it walks from triangle to triangle.

use bevy::{
    math::{DVec2, DVec3},
    prelude::*,
};

use crate::terrain::{
    field::{Cell, Field},
    space::MAX_HEIGHT,
};

/// A ray in sample space. Its direction has the length of one world unit.
#[derive(Clone, Copy)]
pub(super) struct SampleRay {
    pub origin: DVec3,
    pub direction: DVec3,
}

/// Where a ray passes through the surface, from either side.
#[derive(Clone, Copy)]
pub(super) struct Crossing {
    pub distance: f64,
    /// The ground's rise for each cell along x and z.
    pub slope: DVec2,
}

impl SampleRay {
    #[inline]
    pub fn at(&self, distance: f64) -> DVec3 {
        self.origin + self.direction * distance
    }

    /// The part of `from..to` over which the ray is within the field's box.
    fn clip(&self, field: &Field, mut from: f64, mut to: f64) -> Option<(f64, f64)> {
        let bounds = field.grid.bounds();
        let heights = field.certain_range().unwrap_or(vec2(-2.0, 2.0) * MAX_HEIGHT);
        let slabs = [
            (self.origin.x, self.direction.x, bounds.min.x.into(), bounds.max.x.into()),
            (self.origin.y, self.direction.y, f64::from(heights.x) - 1.0, f64::from(heights.y) + 1.0),
            (self.origin.z, self.direction.z, bounds.min.y.into(), bounds.max.y.into()),
        ];
        for (origin, direction, min, max) in slabs {
            if direction != 0.0 {
                let (first, second) = ((min - origin) / direction, (max - origin) / direction);
                from = from.max(first.min(second));
                to = to.min(first.max(second));
            } else if origin < min || origin > max {
                return None;
            }
        }
        (from <= to).then_some((from, to))
    }
}

/// A ray on its way over the cells of one lattice.
struct Walker<'a> {
    field: &'a Field,
    ray: SampleRay,
    /// The lattice's.
    level: u32,
    /// Its first and last cells, and the one that the ray is over.
    cells: IRect,
    cell: IVec2,
    /// The ray seen from above, in the lattice's cells.
    origin: DVec2,
    direction: DVec2,
    /// One over that: the distance that it takes to cross a cell along x, and along z.
    pace: DVec2,
    distance: f64,
    end: f64,
    /// The ray's height over the ground at `distance`. It is carried from one triangle to the next,
    /// so that rounding cannot let the ray slip between them.
    gap: Option<f64>,
}

/// Where a ray leaves a square.
#[derive(Clone, Copy)]
struct Exit {
    distance: f64,
    along_z: bool,
}

/// The first crossing between the distances `from` and `to`, exactly.
pub(super) fn cast(field: &Field, ray: SampleRay, from: f64, to: f64) -> Option<Crossing> {
    let mut walker = Walker::new(field, ray, from, to, 0)?;
    let Some((finest, coarsest)) = field.source.bounded_levels().map(|levels| levels.into_inner()) else {
        return walker.walk_within(None);
    };
    // Most rays start near the ground, where large squares are no use.
    let mut level = (finest + 1).min(coarsest);
    while !walker.has_ended() {
        let square = walker.cell >> level;
        let exit = walker.exit(level);
        if field.bounds(level, square).is_some_and(|heights| walker.clears(heights, exit.distance)) {
            walker.gap = None;
            walker.leave(level, exit);
        } else if level > finest {
            level -= 1;
            continue;
        } else if let Some(crossing) = walker.walk_within(Some(level)) {
            return Some(crossing);
        }
        // In a new parent square, the whole of that may be clear.
        if level < coarsest && walker.cell >> (level + 1) != square >> 1 {
            level += 1;
        }
    }
    None
}

/// The same in strides that double each time that the ray has gone twice as far, as the drawn
/// triangles do. It takes about `strides` for each doubling, and may miss a thin crest far away.
pub(super) fn cast_in_strides(field: &Field, ray: SampleRay, start: f64, to: f64, strides: f64) -> Option<Crossing> {
    // The world length of a cell along the ray, or of its steepest side.
    let cell = 1.0 / ray.direction.xz().length().max(1e-9);
    let mut from = start;
    for level in 0..24 {
        let stride = cell * f64::from(1 << level);
        let until = (strides * stride).min(to);
        if until <= from && until < to {
            continue;
        }
        // The overlap covers the step between one lattice's surface and the next's.
        let walker = Walker::new(field, ray, (0.75 * from).max(0.75 * start), until, level);
        if let Some(rough) = walker.and_then(|mut walker| walker.walk_within(None)) {
            let exact =
                cast(field, ray, (rough.distance - 4.0 * stride).max(0.0), (rough.distance + 4.0 * stride).min(to));
            return exact.or(Some(rough));
        }
        if until >= to {
            break;
        }
        from = until;
    }
    None
}

impl<'a> Walker<'a> {
    fn new(field: &'a Field, ray: SampleRay, from: f64, to: f64, level: u32) -> Option<Self> {
        let (distance, end) = ray.clip(field, from, to)?;
        let stride = f64::from(1 << level);
        let (origin, direction) = (ray.origin.xz() / stride, ray.direction.xz() / stride);
        let bounds = field.grid.bounds();
        let cells = IRect { min: bounds.min >> level, max: (bounds.max - 1) >> level };
        let cell = floor(origin + direction * distance).max(cells.min).min(cells.max);
        Some(Self {
            field,
            ray,
            level,
            cells,
            cell,
            origin,
            direction,
            pace: direction.recip(),
            distance,
            end,
            gap: None,
        })
    }

    #[inline]
    fn has_ended(&self) -> bool {
        self.distance > self.end || !self.cells.contains(self.cell)
    }

    /// Where it leaves the square of `2^size` cells that it is over.
    #[inline]
    fn exit(&self, size: u32) -> Exit {
        let along = |cell: i32, origin: f64, pace: f64| {
            let side = ((cell >> size) + i32::from(pace > 0.0)) << size;
            if pace.is_infinite() { f64::INFINITY } else { (f64::from(side) - origin) * pace }
        };
        let x = along(self.cell.x, self.origin.x, self.pace.x);
        let z = along(self.cell.y, self.origin.y, self.pace.y);
        Exit { distance: x.min(z).max(self.distance), along_z: z < x }
    }

    /// Moves to the cell just past that exit.
    #[inline]
    fn leave(&mut self, size: u32, exit: Exit) {
        let next = |cell: i32, origin: f64, speed: f64, crosses: bool| {
            let first = cell >> size << size;
            let last = first + (1 << size) - 1;
            match crosses {
                true if speed > 0.0 => last + 1,
                true => first - 1,
                // Rounding must not take it out of the square, nor back to a cell that it has left.
                false if speed > 0.0 => floor_of(origin + speed * exit.distance).max(cell).min(last),
                false if speed < 0.0 => floor_of(origin + speed * exit.distance).min(cell).max(first),
                false => cell,
            }
        };
        self.cell = ivec2(
            next(self.cell.x, self.origin.x, self.direction.x, !exit.along_z),
            next(self.cell.y, self.origin.y, self.direction.y, exit.along_z),
        );
        self.distance = exit.distance;
    }

    /// Whether it stays above or below `heights` until `distance`.
    #[inline]
    fn clears(&self, heights: Vec2, distance: f64) -> bool {
        let height = |distance: f64| self.ray.origin.y + self.ray.direction.y * distance;
        let (first, last) = (height(self.distance), height(distance.min(self.end)));
        // The bounds are sums in f32.
        let margin = f64::from(1e-6 * heights.x.abs().max(heights.y.abs())) + 1e-9;
        first.min(last) > f64::from(heights.y) + margin || first.max(last) < f64::from(heights.x) - margin
    }

    /// Walks until it crosses the ground, ends, or leaves the square of `2^size` cells that it is over.
    fn walk_within(&mut self, size: Option<u32>) -> Option<Crossing> {
        let (field, level) = (self.field, self.level);
        let shape = |x: i32, z: i32| field.shape(field.grid.nearest_sample(ivec2(x, z), level));
        let start = self.cell;
        let IVec2 { x, y: z } = start;
        let mut corners = [shape(x, z), shape(x + 1, z), shape(x, z + 1), shape(x + 1, z + 1)];
        loop {
            let exit = self.exit(0);
            if let Some(crossing) = self.cross_cell(Cell(corners), exit.distance.min(self.end)) {
                return Some(crossing);
            }
            self.leave(0, exit);
            if self.has_ended() || size.is_some_and(|size| self.cell >> size != start >> size) {
                return None;
            }
            // The two corners on the side just crossed are known already.
            let IVec2 { x, y: z } = self.cell;
            let [north_west, north_east, south_west, south_east] = corners;
            corners = match (exit.along_z, if exit.along_z { self.direction.y } else { self.direction.x } > 0.0) {
                (false, true) => [north_east, shape(x + 1, z), south_east, shape(x + 1, z + 1)],
                (false, false) => [shape(x, z), north_west, shape(x, z + 1), south_west],
                (true, true) => [south_west, south_east, shape(x, z + 1), shape(x + 1, z + 1)],
                (true, false) => [shape(x, z), shape(x + 1, z), north_west, north_east],
            };
        }
    }

    /// Goes over the one or two triangles of this cell, as far as `exit`.
    #[inline]
    fn cross_cell(&mut self, cell: Cell, exit: f64) -> Option<Crossing> {
        let entry = self.place(self.distance);
        let diagonal = self.distance + (1.0 - entry.x - entry.y) / (self.direction.x + self.direction.y);
        if self.distance < diagonal
            && diagonal < exit
            && let Some(crossing) = self.cross_triangle(cell, diagonal)
        {
            return Some(crossing);
        }
        self.cross_triangle(cell, exit)
    }

    #[inline]
    fn cross_triangle(&mut self, cell: Cell, until: f64) -> Option<Crossing> {
        let from = self.distance;
        let facet = cell.facet(self.place(0.5 * (from + until)));
        let gap =
            |distance: f64| self.ray.origin.y + self.ray.direction.y * distance - facet.height(self.place(distance));
        let before = self.gap.unwrap_or_else(|| gap(from));
        let after = gap(until);
        (self.distance, self.gap) = (until, Some(after));
        if before * after > 0.0 || facet.hole {
            return None;
        }
        let part = if before == after { 0.0 } else { before / (before - after) };
        Some(Crossing { distance: from.lerp(until, part), slope: facet.slope / f64::from(1 << self.level) })
    }

    /// Where the ray is within its cell, from 0 to 1.
    #[inline]
    fn place(&self, distance: f64) -> DVec2 {
        self.origin + self.direction * distance - self.cell.as_dvec2()
    }
}

/// `f64::floor` is a call to a library on most targets.
#[inline]
fn floor_of(value: f64) -> i32 {
    let whole = value as i32;
    whole.saturating_sub((f64::from(whole) > value).into())
}

fn floor(point: DVec2) -> IVec2 {
    ivec2(floor_of(point.x), floor_of(point.y))
}
