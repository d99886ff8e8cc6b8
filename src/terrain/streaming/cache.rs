//! The tiles of one streamed map: those in memory, those on their way, and those that must be tried again.

use bevy::{
    platform::collections::{HashMap, HashSet},
    prelude::*,
    tasks::{IoTaskPool, Task, futures::check_ready},
};

use super::wants::Wants;
use crate::terrain::source::tiles::{Mosaic, Tile, TileError, TileId, TileMap};

/// In seconds: the wait after a first failure, and the longest that doubling makes it.
const FIRST_DELAY: f64 = 0.25;
const LONGEST_DELAY: f64 = 60.0;
/// A tile that comes when its parent is this many times too coarse would pop, so it eases in.
const LATE: f32 = 1.5;
/// Each step has the ground under it baked again, so there are few.
const EASING_PARTS: [f32; 3] = [0.25, 0.5, 0.75];
const EASING_STEP_SECONDS: f64 = 0.1;

pub(super) struct TileCache {
    pub map: TileMap,
    /// Nothing until every root has come.
    pub mosaic: Option<Mosaic>,
    /// Why there will never be one.
    pub failure: Option<String>,
    pub bytes: u64,
    tiles: HashMap<TileId, Entry>,
    requests: HashMap<TileId, Task<Result<Arrival, String>>>,
    /// How often each has failed, and when it may be asked for again.
    retries: HashMap<TileId, (u32, f64)>,
    /// Those that have been logged as damaged. They are not read again.
    damaged: HashSet<TileId>,
    has_warned: bool,
    has_any_root: bool,
    round: u64,
}

struct Entry {
    tile: Tile,
    /// The shapes that it has yet to take, the next last, and when it takes the next.
    steps: Vec<Tile>,
    next_step: f64,
    last_wanted: u64,
}

struct Arrival {
    tile: Tile,
    steps: Vec<Tile>,
    /// Why it only stands in for the real one.
    lack: Option<TileError>,
}

pub(super) struct Progress {
    /// The samples whose heights have changed, if the mosaic has.
    pub changed: Option<Vec<IRect>>,
    pub missing: u32,
    /// Whether any is easing in, or is missing and has not failed yet.
    pub is_busy: bool,
}

impl TileCache {
    pub fn new(map: TileMap) -> Self {
        Self {
            map,
            mosaic: None,
            failure: None,
            bytes: 0,
            tiles: default(),
            requests: default(),
            retries: default(),
            damaged: default(),
            has_warned: false,
            has_any_root: false,
            round: 0,
        }
    }

    /// `now` is in seconds. Tiles ease in only if the terrain `is_watched`.
    pub fn advance(&mut self, wants: Option<&Wants>, now: f64, is_watched: bool) -> Progress {
        let layout = *self.map.layout();
        self.round += 1;
        self.collect(now);
        let mut changed = self.show(now);

        let budget = u64::from(self.map.budget_mib) << 20;
        let room = (budget / u64::from(4 * layout.tile_side * layout.tile_side)) as usize;
        let mut wanted: Vec<_> = layout.roots().map(|root| (root, f32::INFINITY)).collect();
        let finer = wants.map(|wants| {
            wants.choose(&layout, room.saturating_sub(wanted.len()), |id| Some(&self.tiles.get(&id)?.tile))
        });
        wanted.extend(finer.into_iter().flatten());
        let mut missing = Vec::new();
        for (id, urgency) in wanted {
            match self.tiles.get_mut(&id) {
                Some(entry) => entry.last_wanted = self.round,
                None => missing.push((id, urgency)),
            }
        }
        let is_missing: HashSet<_> = missing.iter().map(|(id, _)| *id).collect();
        self.requests.retain(|id, _| is_missing.contains(id));
        self.retries.retain(|id, _| is_missing.contains(id));
        for &(id, urgency) in &missing {
            let may_try = self.retries.get(&id).is_none_or(|&(_, when)| now >= when);
            if may_try
                && self.requests.len() < self.map.max_requests.max(1) as usize
                && !self.requests.contains_key(&id)
            {
                self.request(id, is_watched && urgency.is_finite() && urgency > LATE);
            }
        }

        let evicted = self.evict(room.saturating_sub(self.requests.len()));
        if !evicted.is_empty() {
            changed.get_or_insert_default().extend(evicted);
        }
        self.bytes = self
            .tiles
            .values()
            .flat_map(|entry| entry.steps.iter().skip(1).chain([&entry.tile]))
            .map(Tile::bytes)
            .sum();
        let is_easing = self.tiles.values().any(|entry| !entry.steps.is_empty());
        Progress {
            // A tile's samples blend into those of its neighbours.
            changed: changed.map(|ids| ids.into_iter().map(|id| layout.samples(id).inflate(1 << id.level)).collect()),
            missing: missing.len() as u32,
            is_busy: is_easing || missing.len() > self.retries.len(),
        }
    }

    fn request(&mut self, id: TileId, eases: bool) {
        let map = self.map.clone();
        let parent = self.tiles.get(&id.parent()).map(|entry| entry.tile.clone());
        let is_damaged = self.damaged.contains(&id);
        let task = IoTaskPool::get().spawn(async move {
            let (heights, lack) = match if is_damaged { Err(TileError::Missing) } else { map.read(id).await } {
                Ok(heights) => (Some(heights), None),
                Err(TileError::Unavailable(cause)) => return Err(cause),
                Err(lack) => (None, Some(lack)),
            };
            let tile = Tile::new(&map, id, heights, parent.as_ref());
            let mut steps = vec![tile.clone()];
            if let Some(parent) = parent.filter(|_| eases && lack.is_none()) {
                steps.extend(
                    EASING_PARTS.iter().rev().map(|&part| tile.eased(map.layout().tile_side, id, &parent, part)),
                );
            }
            Ok(Arrival { tile, steps, lack })
        });
        self.requests.insert(id, task);
    }

    fn collect(&mut self, now: f64) {
        let finished: Vec<_> = self.requests.extract_if(|_, task| task.is_finished()).collect();
        for (id, mut task) in finished {
            match check_ready(&mut task) {
                Some(Ok(Arrival { tile, steps, lack })) => {
                    if let Some(lack @ TileError::Damaged(_)) = &lack {
                        self.damaged.insert(id);
                        error!("the tile {} is left out, since {lack}", self.map.name_of(id));
                    }
                    self.has_any_root |= lack.is_none();
                    self.retries.remove(&id);
                    self.tiles.insert(id, Entry { tile, steps, next_step: now, last_wanted: self.round - 1 });
                }
                Some(Err(cause)) => {
                    if !std::mem::replace(&mut self.has_warned, true) {
                        warn!(
                            "the tile {} did not come, and it and others will be tried again: {cause}",
                            self.map.name_of(id)
                        );
                    }
                    let (failures, when) = self.retries.entry(id).or_default();
                    *when = now + (FIRST_DELAY * f64::from(*failures).exp2()).min(LONGEST_DELAY);
                    *failures += 1;
                }
                None => {}
            }
        }
    }

    /// Puts what has come, and the next step of what eases in, into the mosaic. Returns those tiles, if it has changed.
    fn show(&mut self, now: f64) -> Option<Vec<TileId>> {
        let layout = *self.map.layout();
        let Some(mosaic) = &mut self.mosaic else {
            let roots: Vec<_> =
                layout.roots().map(|root| Some(self.tiles.get(&root)?.tile.clone())).collect::<Option<_>>()?;
            self.tiles.values_mut().for_each(|entry| entry.steps.clear());
            if self.has_any_root {
                self.mosaic = Some(Mosaic::new(self.map.clone(), roots.into_iter()));
            } else if self.failure.is_none() {
                let first = self.map.name_of(layout.roots().next()?);
                error!(
                    "{}",
                    self.failure.insert(format!("none of the map's coarsest tiles can be read, such as {first}"))
                );
            }
            return self.mosaic.as_ref().map(|_| Vec::new());
        };
        let mut changed = Vec::new();
        for (&id, entry) in self.tiles.iter_mut().filter(|(_, entry)| entry.next_step <= now) {
            if let Some(step) = entry.steps.pop() {
                mosaic.set(id, Some(step));
                entry.next_step = now + EASING_STEP_SECONDS;
                changed.push(id);
            }
        }
        Some(changed).filter(|changed| !changed.is_empty())
    }

    /// Drops the tiles that have been unwanted longest, until `room` are left. Returns them.
    fn evict(&mut self, room: usize) -> Vec<TileId> {
        let excess = self.tiles.len().saturating_sub(room);
        let unwanted = self.tiles.iter().filter(|(_, entry)| excess > 0 && entry.last_wanted < self.round);
        // A tile is never wanted without its parent, so in this order children go first.
        let mut unwanted: Vec<_> =
            unwanted.map(|(&id, entry)| (entry.last_wanted, id.level, id.index.to_array())).collect();
        unwanted.sort_unstable();
        let evicted = unwanted.into_iter().take(excess).map(|(_, level, index)| TileId { level, index: index.into() });
        let evicted: Vec<_> = evicted.collect();
        for &id in &evicted {
            self.tiles.remove(&id);
            self.mosaic.as_mut().and_then(|mosaic| mosaic.set(id, None));
        }
        evicted
    }
}
