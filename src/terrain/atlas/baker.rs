//! The tasks that bake new tiles, and that bring the others up to date when the ground changes.
//!
//! Tiles on show must all be of one moment, or cracks would open. So the tiles that a change touches
//! are baked again in a *refresh*, and swapped in together. What changes meanwhile waits for the next.

use std::sync::Arc;

use bevy::{
    platform::collections::{HashMap, HashSet},
    tasks::{Task, futures::check_ready},
};

use super::{
    bake::{Rebaked, Snapshot, Tile, is_touched},
    resident::Resident,
};
use crate::{
    background,
    terrain::{
        field::{Dirty, Field, Ground},
        lod::Node,
    },
};

/// Tasks cannot be reordered once started, so a short queue keeps urgent tiles from waiting.
const MAX_NEW_TILES: usize = 192;

pub(super) struct Baker {
    /// What the resident tiles hold.
    pub shown: Arc<Snapshot>,
    refresh: Option<Refresh>,
    /// Each gives a tile of the latest snapshot: the refresh's, if there is one.
    new_tiles: HashMap<Node, Task<Tile>>,
}

struct Refresh {
    snapshot: Arc<Snapshot>,
    dirty: Arc<Dirty>,
    survey: Task<()>,
    rebakes: Vec<(Node, Task<Rebaked>)>,
    /// New tiles that it touches. It waits for them, or under steady changes they would never catch up.
    new_tiles: Vec<Node>,
}

impl Baker {
    pub fn new(field: &Field, revision: u64) -> Self {
        Self { shown: Snapshot::new(field, revision), refresh: None, new_tiles: HashMap::new() }
    }

    /// How many tiles on show are being baked again.
    pub fn rebaking(&self) -> usize {
        self.refresh.as_ref().map_or(0, |refresh| refresh.rebakes.len())
    }

    /// Starts baking what is `missing`, in that order, and gives up on the rest.
    pub fn request(&mut self, missing: &[Node]) {
        let still_wanted: HashSet<_> = missing.iter().collect();
        self.new_tiles.retain(|node, _| still_wanted.contains(node));
        let latest = self.refresh.as_ref().map_or(&self.shown, |refresh| &refresh.snapshot);
        for &node in missing {
            if self.new_tiles.len() < MAX_NEW_TILES && !self.new_tiles.contains_key(&node) {
                let snapshot = latest.clone();
                self.new_tiles.insert(node, spawn(move || Tile::bake(&snapshot, node)));
            }
        }
    }

    /// Moves what is finished into `resident`. Returns whether there was anything.
    pub fn collect(&mut self, resident: &mut Resident) -> bool {
        let new_tiles = &mut self.new_tiles;
        let finished = self.refresh.take_if(|refresh| {
            refresh.survey.is_finished()
                && refresh.rebakes.iter().all(|(_, task)| task.is_finished())
                && refresh.new_tiles.iter().all(|node| new_tiles.get(node).is_none_or(Task::is_finished))
        });
        let mut any = finished.is_some();
        if let Some(refresh) = finished {
            for (node, mut task) in refresh.rebakes {
                check_ready(&mut task).into_iter().for_each(|rebaked| resident.replace(node, rebaked));
            }
            retire(std::mem::replace(&mut self.shown, refresh.snapshot));
        }

        let grid = &self.shown.field.grid;
        let is_ahead = |node| self.refresh.as_ref().is_some_and(|refresh| is_touched(grid, node, &refresh.dirty));
        new_tiles.retain(|&node, task| {
            if !task.is_finished() || is_ahead(node) || !resident.make_room() {
                return true;
            }
            check_ready(task).into_iter().for_each(|tile| resident.insert(node, tile));
            any = true;
            false
        });
        any
    }

    /// Starts a refresh if the ground has changed and none is under way. `field` must have the same grid.
    pub fn follow(&mut self, ground: &Ground, field: &Field, resident: &mut Resident) {
        if self.refresh.is_some() || ground.revision() == self.shown.revision {
            return;
        }
        let mut dirty = Dirty::default();
        dirty.extend(ground.changes_since(self.shown.revision));
        let snapshot = self.shown.followed_by(field, ground.revision(), &dirty);
        let dirty = Arc::new(dirty);
        let touched = |node: Node| is_touched(&field.grid, node, &dirty);
        let rebaker = || {
            let (snapshot, dirty) = (snapshot.clone(), dirty.clone());
            move |tile: Tile| tile.rebake(&snapshot, &dirty)
        };

        let surveyed = snapshot.clone();
        let survey = spawn(move || _ = surveyed.survey());
        resident.forget_unwanted(touched);
        let rebakes = resident.tiles().filter(|&(node, _)| touched(node)).map(|(node, tile)| {
            let (rebake, tile) = (rebaker(), tile.clone());
            (node, spawn(move || rebake(tile)))
        });
        let rebakes = rebakes.collect();

        // Work in progress is not thrown away: it finishes, and is then brought up to date.
        let unfinished: Vec<_> = self.new_tiles.extract_if(|&node, _| touched(node)).collect();
        let new_tiles = unfinished.iter().map(|(node, _)| *node).collect();
        for (node, task) in unfinished {
            let rebake = rebaker();
            self.new_tiles.insert(node, background::spawn(async move { rebake(task.await).tile }));
        }
        self.refresh = Some(Refresh { snapshot, dirty, survey, rebakes, new_tiles });
    }
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Task<T> {
    background::spawn(async move { work() })
}

/// Drops something on another thread, since freeing a whole source or survey takes milliseconds.
pub(super) fn retire(old: impl Send + 'static) {
    spawn(move || drop(old)).detach();
}
