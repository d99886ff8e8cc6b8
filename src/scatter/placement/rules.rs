//! A scatter's settings, checked and made ready for placing.

use std::{f64::consts::PI, ops::RangeInclusive, sync::Arc};

use bevy::{math::DVec2, prelude::*};

use super::{GRASS_KEY, pattern::Candidates, shore::Shore};
use crate::{
    maps::texels::Texels,
    scatter::{
        dice::Dice,
        settings::{InCode, MaskFn, Scatter, ScatterKind},
    },
    settings::{smoothstep, within},
    terrain::{Area, Band, TerrainLayers},
};

/// What an instance takes in main memory, and again on the GPU.
pub(in crate::scatter) const INSTANCE_BYTES: u64 = 32;
/// Regions are kept whole, so they cover about this many times the circle of a kind's range.
const OVERHANG: f64 = 1.5;

pub(in crate::scatter) struct Rules {
    pub kinds: Vec<KindRules>,
    /// A bit for each layer that grass grows on, if it matters.
    pub grass_layers: Option<u32>,
    pub thinning: f32,
    /// A change to the ground can change what grows up to this far away.
    pub reach: f64,
}

/// All that decides one kind's instances.
#[derive(Clone, PartialEq)]
pub(in crate::scatter) struct KindRules {
    /// Names it in ids and edits.
    pub key: u32,
    /// After thinning.
    pub density: f64,
    pub spacing: f64,
    pub(super) seed: u64,
    pub(super) candidates: Candidates,
    pub(super) heights: Band,
    pub(super) slopes: Band,
    pub(super) layers: Option<u32>,
    pub(super) shore: Option<Shore>,
    pub(super) clumping: f32,
    pub(super) clump_size: f64,
    mask: InCode<Texels<'static>>,
    mask_fn: InCode<MaskFn>,
    pub(super) models: u32,
    pub(super) scale: Vec2,
    /// In radians.
    pub(super) turn: Vec2,
    pub(super) lean: Vec2,
    pub(super) align: f32,
}

/// A kind's mask image: none, its texels, or why they cannot be had.
pub(super) type Mask = Result<Option<Arc<Texels<'static>>>, String>;

impl Rules {
    /// `bounds` are the terrain's. What had to be changed or left out is added to `problems`.
    pub(super) fn new(
        scatter: &Scatter,
        masks: Vec<Mask>,
        layers: &TerrainLayers,
        bounds: Area,
        problems: &mut Vec<String>,
    ) -> Self {
        if scatter.kinds.len() > Scatter::MAX_KINDS {
            problems.push(format!("it has more than {} kinds, and the rest are left out", Scatter::MAX_KINDS));
        }
        let thinning = thinning(scatter, bounds);
        if thinning < 1.0 {
            problems.push("its densities could pass `budget_mib`, so all are thinned evenly".into());
        }
        let mut kinds: Vec<KindRules> = Vec::new();
        for (kind, mask) in scatter.used().iter().zip(masks) {
            let mut complain = |problem: &str| problems.push(format!("the kind \"{}\" {problem}", kind.name));
            let mut key = key_of(&kind.name);
            while key == GRASS_KEY || kinds.iter().any(|earlier| earlier.key == key) {
                key = key.wrapping_add(1);
            }
            kinds.push(KindRules::new(kind, key, scatter.seed, thinning, mask, layers, &mut complain));
        }
        let mut complain = |problem: &str| problems.push(format!("its grass {problem}"));
        let grass_layers = scatter.grass.as_ref().and_then(|grass| layer_bits(&grass.layers, layers, &mut complain));

        // A kind yields to the one before, which yields to the one before that.
        let crowding: f64 = kinds.iter().map(|kind| kind.spacing).sum();
        let to_water = kinds.iter().filter_map(|kind| kind.shore).map(Shore::reach).fold(0.0, f64::max);
        Self { kinds, grass_layers, thinning: thinning as f32, reach: crowding + to_water }
    }
}

/// FNV-1a, which saved edits depend on.
fn key_of(name: &str) -> u32 {
    name.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

fn spacing_of(kind: &ScatterKind) -> f64 {
    within(kind.spacing, 0.0..=1000.0).into()
}

fn asked_density(kind: &ScatterKind) -> f64 {
    within(kind.density, 0.0..=1e6).into()
}

fn possible_density(kind: &ScatterKind) -> f64 {
    asked_density(kind).min(Candidates::new(spacing_of(kind), f64::INFINITY, 0).density())
}

/// It goes by the settings alone, as if every rule held everywhere, so that every machine agrees on it.
fn thinning(scatter: &Scatter, bounds: Area) -> f64 {
    let most_instances = scatter.used().iter().map(|kind| {
        let range = f64::from(kind.usable_range()).max(16.0);
        possible_density(kind) * (OVERHANG * PI * range * range).min(bounds.size().element_product())
    });
    let bytes = most_instances.sum::<f64>() * (2 * INSTANCE_BYTES) as f64;
    (f64::from(scatter.budget_mib.clamp(1, 4096)) * f64::from(1 << 20) / bytes.max(1.0)).min(1.0)
}

/// Nothing for a rule that names no layer of the terrain's.
fn layer_bits(names: &[String], layers: &TerrainLayers, complain: &mut impl FnMut(&str)) -> Option<u32> {
    let is_named = |layer: &str| names.iter().any(|name| name.trim().eq_ignore_ascii_case(layer.trim()));
    let bits = layers.used().iter().enumerate().map(|(index, layer)| u32::from(is_named(&layer.name)) << index).sum();
    if bits == 0 && !names.is_empty() {
        complain(&format!("grows on any layer, since the terrain has none of {names:?}"));
    }
    Some(bits).filter(|&bits| bits != 0)
}

/// How well some layers suit a place that has these `weights`, from 0 to 1.
pub(in crate::scatter) fn cover_of_layers(layers: u32, weights: &[f32]) -> f32 {
    let of_layers = weights.iter().enumerate().filter(|(index, _)| layers & (1 << index) != 0);
    smoothstep(0.5, 0.9, of_layers.map(|(_, weight)| weight).sum())
}

impl KindRules {
    fn new(
        kind: &ScatterKind,
        key: u32,
        seed: u32,
        thinning: f64,
        mask: Mask,
        layers: &TerrainLayers,
        complain: &mut impl FnMut(&str),
    ) -> Self {
        if possible_density(kind) < 0.99 * asked_density(kind) {
            complain("is thinned, since its `spacing` leaves room for a `density` of only 0.65 / spacing²");
        }
        if kind.models.len() > ScatterKind::MAX_MODELS {
            complain(&format!("has more than {} models, and the rest are left out", ScatterKind::MAX_MODELS));
        }
        let refusal = match &mask {
            Err(cause) => Some(cause.as_str()),
            _ if kind.lacks_mask_fn() => {
                Some("its mask is a closure; spawn the level with a `Scatter` that has this kind")
            }
            _ => None,
        };
        refusal.inspect(|cause| complain(&format!("is left out: {cause}")));
        let density = if refusal.is_some() { 0.0 } else { thinning * possible_density(kind) };

        let seed = Dice(u64::from(seed) << 32 | u64::from(key)).bits();
        let candidates = Candidates::new(spacing_of(kind), density, seed);
        let room_for_clumps = (candidates.density() / density - 1.0).clamp(0.0, 1.0) as f32;
        let radians = |degrees: &RangeInclusive<f32>| {
            vec2(*degrees.start(), *degrees.end()).map(|degrees| within(degrees, -720.0..=720.0).to_radians())
        };
        Self {
            key,
            density,
            spacing: spacing_of(kind),
            seed,
            candidates,
            heights: kind.heights,
            slopes: kind.slopes,
            layers: layer_bits(&kind.layers, layers, complain),
            shore: Shore::new(kind.water_distance),
            clumping: within(kind.clumping, 0.0..=room_for_clumps),
            clump_size: within(kind.clump_size, 1e-2..=1e9).into(),
            mask: InCode(mask.ok().flatten()),
            mask_fn: kind.mask_fn.clone(),
            models: kind.used_models().len().max(1) as u32,
            scale: kind.usable_scale(),
            turn: radians(&kind.turn),
            lean: radians(&kind.lean),
            align: within(kind.align, 0.0..=1.0),
        }
    }

    /// From 0 to 1. `bounds` are the terrain's.
    pub(super) fn mask_at(&self, place: DVec2, bounds: Area) -> f32 {
        let uv = ((place - bounds.min) / bounds.size()).as_vec2();
        let of_image = self.mask.0.as_ref().map_or(1.0, |texels| texels.bilinear(uv).x);
        let of_closure = self.mask_fn.0.as_ref().map_or(1.0, |mask| mask(place));
        within(of_image, 0.0..=1.0) * within(of_closure, 0.0..=1.0)
    }

    /// About how many points must be looked at for each square unit.
    pub fn candidate_density(&self) -> f64 {
        self.candidates.density()
    }
}
