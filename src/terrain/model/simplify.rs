//! Few triangles within an error: the worst points are added to a Delaunay triangulation until none is left.

use bevy::{math::DVec3, platform::collections::HashSet, prelude::*};
use rayon::prelude::*;
use spade::{DelaunayTriangulation, HasPosition, Point2, Triangulation};

use super::samples::Samples;
use crate::{
    mesh_bake::{BakeError, Outline, require},
    terrain::space::samples_of,
};

const MAX_VERTICES: usize = 2_000_000;
/// The edges of the terrain's own triangles run along these.
const EDGES: [IVec2; 3] = [IVec2::X, IVec2::Y, ivec2(1, -1)];
/// An error below this is the rounding of a plane's arithmetic.
const ROUNDING: f64 = 1e-9;

struct Vertex(IVec2);

impl HasPosition for Vertex {
    type Scalar = f64;

    /// Sheared, so that a cell's shorter diagonal is the one that the terrain cuts it along. Then any two
    /// neighbours among the vertices are joined, and with all of them the mesh is the terrain's own.
    fn position(&self) -> Point2<f64> {
        Point2::new(f64::from(self.0.x) + f64::from(self.0.y) / 8.0, self.0.y.into())
    }
}

/// Where a triangle is furthest from the ground.
#[derive(Clone, Copy)]
struct Miss {
    error: f64,
    /// The samples at the ends of the terrain's edge that it lies on, the nearer first.
    between: [IVec2; 2],
}

/// The samples that are vertices, and the triangles, which face up.
pub(super) fn simplify(samples: &Samples, max_error: f32) -> Result<(Vec<IVec2>, Vec<[u32; 3]>), BakeError> {
    let check_size = |vertices| {
        require(
            vertices <= MAX_VERTICES,
            "a larger `max_error` or a smaller rectangle, to stay within 2,000,000 vertices",
        )
    };
    let unusable = |_| BakeError::Setting("a rectangle that can be cut into triangles");
    let cells = samples.cells;
    let mut first = vec![IVec2::ZERO, cells.with_y(0), cells.with_x(0), cells];
    first.extend(rims_of_holes(samples));
    check_size(first.len())?;
    let mut taken: HashSet<_> = first.iter().copied().collect();
    let mut mesh =
        DelaunayTriangulation::<Vertex>::bulk_load(first.into_iter().map(Vertex).collect()).map_err(unusable)?;

    // By the number of each face: its corners when it was last measured, and what was found.
    let mut known = Vec::<([IVec2; 3], Option<Miss>)>::new();
    loop {
        let corners_of =
            |mesh: &DelaunayTriangulation<Vertex>, face| mesh.face(face).vertices().map(|vertex| vertex.data().0);
        let faces: Vec<_> = mesh.fixed_inner_faces().collect();
        known.resize(faces.len(), default());
        known.par_iter_mut().zip(&faces).for_each(|(known, &face)| {
            let corners = corners_of(&mesh, face);
            if known.0 != corners {
                *known = (corners, worst_miss(samples, corners, f64::from(max_error) + ROUNDING));
            }
        });

        // Mending the large misses mends many small ones, so those wait.
        let misses = || faces.iter().zip(&known).filter_map(|(&face, &(corners, miss))| Some((face, corners, miss?)));
        let worst = misses().map(|(.., miss)| miss.error).fold(0.0, f64::max);
        let mut urgent: Vec<_> = misses().filter(|(.., miss)| miss.error >= worst / 2.0).collect();
        urgent.sort_by(|a, b| b.2.error.total_cmp(&a.2.error));
        let before = taken.len();
        for (face, corners, miss) in urgent {
            if corners_of(&mesh, face) == corners
                && let Some(point) = miss.between.into_iter().find(|&point| taken.insert(point))
            {
                let near = mesh.face(face).vertices()[0].fix();
                mesh.insert_with_hint(Vertex(point), near).map_err(unusable)?;
            }
        }
        check_size(taken.len())?;
        if taken.len() == before {
            return Ok(without_holes(&mesh, samples));
        }
    }
}

/// The samples on both sides of each hole's edge. With them, every triangle lies wholly in a hole or wholly outside.
fn rims_of_holes(samples: &Samples) -> impl Iterator<Item = IVec2> {
    let all = IRect { min: IVec2::ZERO, max: samples.cells };
    let differs =
        move |point: IVec2, other: IVec2| all.contains(other) && samples.is_hole(other) != samples.is_hole(point);
    let is_rim =
        move |&point: &IVec2| EDGES.iter().any(|&edge| differs(point, point + edge) || differs(point, point - edge));
    samples.has_holes().then(|| samples_of(all).filter(is_rim)).into_iter().flatten()
}

/// Nothing if the triangle is within `limit` of the ground, or in a hole.
fn worst_miss(samples: &Samples, corners @ [a, b, c]: [IVec2; 3], limit: f64) -> Option<Miss> {
    if corners.iter().any(|&corner| samples.is_hole(corner)) {
        return None;
    }
    let height = |point: IVec2| f64::from(samples.height(point));
    let (outline, heights) =
        (Outline::new(corners.map(|corner| corner.as_i64vec2()))?, DVec3::from(corners.map(height)));
    let mut worst = Miss { error: limit, between: [a; 2] };
    for row in outline.rows() {
        let columns = outline.columns(row);
        let plane = |column: i64| outline.weights((column, row).into()).dot(heights);
        let (mut own, step) = (plane(columns.start), plane(1) - plane(0));
        for point in columns.map(|column| ivec2(column as i32, row as i32)) {
            let error = (own - height(point)).abs();
            if error > worst.error && !corners.contains(&point) {
                worst = Miss { error, between: [point; 2] };
            }
            own += step;
        }
    }

    // Two surfaces of triangles are furthest apart at a vertex of one, or where their edges cross.
    for ((from, to), edge) in [(a, b), (b, c), (c, a)].into_iter().flat_map(|side| EDGES.map(|edge| (side, edge))) {
        let lines = edge.perp_dot(to - from).abs();
        for line in 1..lines {
            let (start, along) = crossing(from, to, edge, line, lines);
            let between = [start, if along == 0.0 { start } else { start + edge }];
            let ground = height(between[0]).lerp(height(between[1]), along);
            let error = (height(from).lerp(height(to), f64::from(line) / f64::from(lines)) - ground).abs();
            if error > worst.error {
                worst = Miss { error, between: if along > 0.5 { [between[1], start] } else { between } };
            }
        }
    }
    (worst.error > limit).then_some(worst)
}

/// The point `line / lines` of the way from one sample to another, as a sample and a part of the `edge` from it.
fn crossing(from: IVec2, to: IVec2, edge: IVec2, line: i32, lines: i32) -> (IVec2, f64) {
    let scaled = (to - from) * line;
    let beyond = if edge.x == 0 { scaled.y } else { scaled.x }.rem_euclid(lines);
    (from + (scaled - edge * beyond) / lines, f64::from(beyond) / f64::from(lines))
}

fn without_holes(mesh: &DelaunayTriangulation<Vertex>, samples: &Samples) -> (Vec<IVec2>, Vec<[u32; 3]>) {
    let (mut points, mut numbers) = (Vec::new(), vec![None; mesh.num_vertices()]);
    let faces = mesh.inner_faces().map(|face| face.vertices());
    let solid = faces.filter(|vertices| vertices.iter().all(|vertex| !samples.is_hole(vertex.data().0)));
    // Anticlockwise in x and z is clockwise from above.
    let triangles = solid.map(|[a, b, c]| {
        [a, c, b].map(|vertex| {
            *numbers[vertex.index()].get_or_insert_with(|| {
                points.push(vertex.data().0);
                points.len() as u32 - 1
            })
        })
    });
    let triangles = triangles.collect();
    (points, triangles)
}
