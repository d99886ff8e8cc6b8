//! Works out the instances in an area.

use std::f32::consts::TAU;

use bevy::{math::DVec2, platform::collections::HashMap, prelude::*, tasks::futures_lite::future::block_on};

use super::{
    Habitat, Point, Sprout,
    pattern::clump_at,
    rules::{KindRules, cover_of_layers},
    shore::WetPoints,
};
use crate::{
    background::pause,
    scatter::dice::Dice,
    terrain::{Area, GroundUse, Land, Plot},
};

/// About a millisecond's work.
const CANDIDATES_AT_ONCE: u64 = 128;

/// Answers within one area, and remembers what it has found there.
pub(in crate::scatter) struct Grower<'a> {
    habitat: &'a Habitat,
    area: Area,
    land: Land,
    bounds: Area,
    /// For each kind: whether a candidate that has passed its throw of the dice grows.
    known: Vec<HashMap<Point, Option<Plot>>>,
    wet_points: Vec<WetPoints>,
}

impl<'a> Grower<'a> {
    /// Nothing if the area misses the terrain.
    pub fn new(habitat: &'a Habitat, area: Area) -> Option<Self> {
        let bounds = habitat.land.bounds();
        let area = area.overlap(bounds)?;
        let kinds = habitat.rules.kinds.len();
        Some(Self {
            habitat,
            area,
            land: habitat.land.narrowed_to(area.inflate(habitat.rules.reach)),
            bounds,
            known: vec![default(); kinds],
            wet_points: vec![default(); kinds],
        })
    }

    /// Those of the kind with this index, row by row. The area's far edges are left to the next area.
    pub fn sprouts(&mut self, kind: usize) -> Vec<Sprout> {
        block_on(self.sprouts_with_pauses(kind))
    }

    pub async fn sprouts_with_pauses(&mut self, kind: usize) -> Vec<Sprout> {
        let Habitat { rules, edits, .. } = self.habitat;
        let rules = &rules.kinds[kind];
        let (min, end) = (Point::at(self.area.min), Point::at(self.area.max));
        let mut sprouts = Vec::new();
        for (count, point) in (1..).zip(rules.candidates.within(min, end)) {
            if count % CANDIDATES_AT_ONCE == 0 {
                pause().await;
            }
            if let Some(plot) = self.grows(kind, point).filter(|_| !edits.is_removed(rules.key, point)) {
                sprouts.push(pose(rules, point, plot));
            }
        }

        // What was planted by hand stands wherever there is ground, and takes the place of what grew there.
        for (point, planted) in edits.planted_within(rules.key, min, end) {
            let Some(Plot { height, .. }) = self.land.plot(point.place()) else { continue };
            sprouts.push(planted.sprout(point, height, rules.models));
        }
        sprouts.reverse();
        sprouts.sort_by_key(|sprout| sprout.point);
        sprouts.dedup_by_key(|sprout| sprout.point);
        sprouts
    }

    /// A felled tree counts as growing, so that nothing else springs up in its place.
    fn grows(&mut self, kind: usize, point: Point) -> Option<Plot> {
        let rules = &self.habitat.rules.kinds[kind];
        // It grows where the rules give it this part of the kind's density, or more. Clumps give 2 at most.
        let needed =
            Dice::at(rules.seed, point.x, point.z).fraction() * (rules.candidates.density() / rules.density) as f32;
        if needed.is_nan() || needed >= 1.0 + rules.clumping {
            return None;
        }
        if let Some(&known) = self.known[kind].get(&point) {
            return known;
        }
        let plot = self.suits(kind, point, needed).filter(|_| !self.is_crowded(kind, point));
        self.known[kind].insert(point, plot);
        plot
    }

    /// The rules multiply, so the cheap ones come first and any of them can end the matter.
    fn suits(&mut self, kind: usize, point: Point, needed: f32) -> Option<Plot> {
        let rules = &self.habitat.rules.kinds[kind];
        let place = point.place();
        let paint = self.habitat.edits.paint_at(rules.key, place);
        let is_enough = |cover: f32| (paint.over(cover) > needed).then_some(cover);

        let mut cover = 1.0;
        if rules.clumping > 0.0 {
            cover += rules.clumping * clump_at(rules.seed, place / rules.clump_size);
        }
        cover = is_enough(cover * rules.mask_at(place, self.bounds))?;

        let plot = self.land.plot(place)?;
        let slope = libm::acosf(plot.normal.y.min(1.0)).to_degrees();
        cover *= rules.heights.coverage(self.land.height_in_bands(plot.height), 0.0);
        cover = is_enough(cover * rules.slopes.coverage(slope, 0.0))?;

        // Its own spacing keeps it from the edge of a road.
        let margins =
            [DVec2::ZERO, DVec2::X, DVec2::NEG_X, DVec2::Y, DVec2::NEG_Y].map(|side| side * rules.spacing / 2.0);
        if margins.iter().any(|margin| self.land.ground_use(place + margin, plot.height) != GroundUse::Open) {
            return None;
        }
        if let Some(layers) = rules.layers {
            cover = is_enough(cover * cover_of_layers(layers, &self.land.weights(place)))?;
        }
        if let Some(shore) = rules.shore {
            is_enough(cover * shore.cover(&self.land, place, &mut self.wet_points[kind]))?;
        }
        Some(plot)
    }

    /// Whether an instance of an earlier kind is too near.
    fn is_crowded(&mut self, kind: usize, point: Point) -> bool {
        let kinds = &self.habitat.rules.kinds;
        kinds[..kind].iter().enumerate().any(|(earlier, rules)| {
            let gap = (rules.spacing.midpoint(kinds[kind].spacing) * Point::STEPS_A_UNIT).ceil() as i64;
            let around = rules.candidates.within(Point::new(point.steps() - gap), Point::new(point.steps() + gap));
            let mut near = around.filter(|other| other.steps().distance_squared(point.steps()) < gap * gap);
            near.any(|other| self.grows(earlier, other).is_some())
        })
    }
}

fn pose(rules: &KindRules, point: Point, plot: Plot) -> Sprout {
    let mut dice = Dice::at(!rules.seed, point.x, point.z);
    let turn = about(Vec3::Y, dice.between(rules.turn.x, rules.turn.y));
    let (sine, cosine) = libm::sincosf(TAU * dice.fraction());
    let lean = about(vec3(cosine, 0.0, sine), dice.between(rules.lean.x, rules.lean.y));
    let up = Vec3::Y.lerp(plot.normal, rules.align).normalize();
    // The shortest turn from straight up to that.
    let align = Quat::from_xyzw(up.z, 0.0, -up.x, 1.0 + up.y).normalize();
    Sprout {
        point,
        height: plot.height,
        rotation: align * lean * turn,
        scale: dice.between(rules.scale.x, rules.scale.y),
        model: dice.below(rules.models.into()) as u32,
    }
}

/// `Quat::from_axis_angle` uses the platform's sine, whose last bit differs between machines.
fn about(axis: Vec3, angle: f32) -> Quat {
    let (sine, cosine) = libm::sincosf(angle / 2.0);
    Quat::from_vec4((axis * sine).extend(cosine))
}
