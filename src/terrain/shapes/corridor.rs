//! The ground on both sides of a course.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
    sync::Arc,
};

use bevy::prelude::*;

use super::{Course, CoursePoint};
use crate::terrain::field::{ModifierArea, ModifierPiece, ModifierSample};

const SEGMENTS_A_PIECE: usize = 16;
/// Beyond the level strip, segments count that are farther than the nearest by this part of the way from the strip.
const BLEND: f32 = 0.5;

#[derive(Clone)]
pub(crate) struct Corridor {
    pub course: Course,
    /// From the middle: how far the height is that of the nearest place, and how far anything changes.
    level_reach: f32,
    reach: f32,
    /// Each with its segments.
    pieces: Arc<[(ModifierPiece, Range<usize>)]>,
}

/// Where a point lies in a corridor.
pub(crate) struct Beside {
    /// From the course.
    pub distance: f32,
    pub nearest: CoursePoint,
    /// That of the nearest place. Off the level strip it blends into that of other places that are nearly
    /// as near, so there is no step between the legs of a hairpin.
    pub height: f32,
}

impl Corridor {
    /// `settings` are whatever else decides what is done to the ground.
    pub fn new(course: Course, level_reach: f32, reach: f32, settings: &[f32]) -> Self {
        let margin = reach + BLEND * (reach - level_reach) + 0.01;
        let piece = |segments: Range<usize>| {
            let stations = &course.stations[segments.start..=segments.end];
            let rect = stations.iter().fold(Rect::EMPTY, |rect, station| rect.union_point(station.xz()));
            let mut version = DefaultHasher::new();
            let numbers = stations.iter().flat_map(Vec3::to_array).chain(settings.iter().copied());
            numbers.for_each(|number| number.to_bits().hash(&mut version));
            (ModifierPiece::new(rect.inflate(margin), version.finish()), segments)
        };
        // Pieces begin anew at each of the user's points, so a span that grows does not shift those after it.
        let spans = course.joints.windows(2).flat_map(|span| {
            (span[0]..span[1]).step_by(SEGMENTS_A_PIECE).map(|first| first..span[1].min(first + SEGMENTS_A_PIECE))
        });
        Self { pieces: spans.map(piece).collect(), course, level_reach, reach }
    }

    pub fn bounds(&self) -> Rect {
        self.pieces.iter().fold(Rect::EMPTY, |all, (piece, _)| all.union(piece.rect))
    }

    pub fn pieces(&self) -> Vec<ModifierPiece> {
        self.pieces.iter().map(|(piece, _)| *piece).collect()
    }

    /// Calls `change` with each sample that is within reach.
    pub fn modify(&self, area: &mut ModifierArea, change: impl Fn(&mut ModifierSample, Beside)) {
        let around = area.rect();
        let touches = |rect: Rect| rect.min.cmple(around.max).all() && around.min.cmple(rect.max).all();
        let near: Vec<_> = self.pieces.iter().filter(|(piece, _)| touches(piece.rect)).collect();
        for sample in area.samples() {
            if let Some(beside) = self.beside_some(near.iter().copied(), sample.position()) {
                change(sample, beside);
            }
        }
    }

    /// Nothing for a point that is out of reach.
    pub fn beside(&self, point: Vec2) -> Option<Beside> {
        self.beside_some(self.pieces.iter(), point)
    }

    fn beside_some<'a>(
        &self,
        pieces: impl Iterator<Item = &'a (ModifierPiece, Range<usize>)> + Clone,
        point: Vec2,
    ) -> Option<Beside> {
        let segments =
            pieces.filter(|(piece, _)| piece.rect.contains(point)).flat_map(|(_, segments)| segments.clone());
        let projections = segments.map(|segment| (segment, self.course.project(segment, point)));
        let (segment, (part, distance)) = projections.clone().min_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
        if distance >= self.reach {
            return None;
        }
        let nearest = self.course.on_segment(segment, part);
        let slack = BLEND * (distance - self.level_reach);
        if slack <= 0.0 {
            return Some(Beside { distance, nearest, height: nearest.position.y });
        }
        let mut sum = Vec2::ZERO;
        for (segment, (part, other_distance)) in projections {
            let weight = (1.0 - (other_distance - distance) / slack).max(0.0);
            let height = self.course.stations[segment].y.lerp(self.course.stations[segment + 1].y, part);
            sum += weight * weight * vec2(height - nearest.position.y, 1.0);
        }
        Some(Beside { distance, nearest, height: nearest.position.y + sum.x / sum.y })
    }
}
