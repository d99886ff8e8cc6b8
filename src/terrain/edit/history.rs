//! Undo and redo by the stroke.

use std::{collections::VecDeque, sync::Arc};

use bevy::prelude::*;

use super::{EditError, TerrainEdit, TerrainEditor};
use crate::settings::builders;

/// Strokes that can be undone and redone, on any number of terrains, within a budget of memory.
///
/// Only what you record is undone, so a crater that the game makes meanwhile stays, unless it lies
/// within the stroke. Keep it as a resource, or wherever suits you.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::TerrainHistory};
/// fn dig(
///     mut editor: TerrainEditor,
///     mut history: ResMut<TerrainHistory>,
///     terrain: Single<Entity, With<Terrain>>,
/// ) -> Result {
///     for x in [0.0, 2.0, 4.0] {
///         history.record(*terrain, editor.apply(*terrain, &Brush::lower(vec3(x, 0.0, 0.0), 3.0, 1.0))?);
///     }
///     history.end_stroke();
///     history.undo(&mut editor)?;
///     Ok(())
/// }
/// ```
#[derive(Resource, Debug)]
pub struct TerrainHistory {
    /// In MiB; 256 by default. Past it the oldest strokes are forgotten, but never the latest.
    pub budget_mib: u32,
    /// Oldest first.
    done: VecDeque<Step>,
    /// The next to be redone is the last.
    undone: VecDeque<Step>,
    is_in_stroke: bool,
}

/// What takes one stroke back, or brings it back.
#[derive(Debug)]
struct Step {
    terrain: Entity,
    inverse: Inverse,
    bytes: u64,
}

enum Inverse {
    Edit(TerrainEdit),
    /// For a change to entities: what takes it back, and what makes it again.
    Commands([Arc<dyn Fn(&mut World) + Send + Sync>; 2]),
}

impl std::fmt::Debug for Inverse {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Edit(edit) => edit.fmt(f),
            Self::Commands(_) => f.write_str("Commands"),
        }
    }
}

/// About what a step of [`Inverse::Commands`] holds: two copies of a road.
const COMMANDS_BYTES: u64 = 4096;

impl Step {
    fn new(terrain: Entity, edit: TerrainEdit) -> Self {
        Self { terrain, bytes: edit.bytes(), inverse: Inverse::Edit(edit) }
    }
}

impl Default for TerrainHistory {
    fn default() -> Self {
        Self { budget_mib: 256, done: default(), undone: default(), is_in_stroke: false }
    }
}

impl TerrainHistory {
    builders! {
        with_budget_mib => budget_mib: u32,
    }

    /// Adds the inverse that a [`TerrainEditor`] returned to the stroke in progress, or begins a stroke
    /// with it. A stroke stays on one terrain. What was undone can no longer be redone.
    pub fn record(&mut self, terrain: Entity, inverse: TerrainEdit) {
        if inverse.is_empty() {
            return;
        }
        let is_same_stroke = |step: &mut Step| {
            self.is_in_stroke
                && step.terrain == terrain
                && matches!(&step.inverse, Inverse::Edit(edit) if edit.frame == inverse.frame)
        };
        let edit = match self.done.pop_back_if(is_same_stroke) {
            Some(Step { inverse: Inverse::Edit(mut edit), .. }) => {
                edit.absorb(inverse);
                edit
            }
            _ => inverse,
        };
        self.done.push_back(Step::new(terrain, edit));
        self.undone.clear();
        self.is_in_stroke = true;
        self.keep_to_budget();
    }

    /// Adds a change to a terrain's entities, which has been made already, as a stroke of its own.
    pub(crate) fn record_commands(
        &mut self,
        terrain: Entity,
        undo: impl Fn(&mut World) + Send + Sync + 'static,
        redo: impl Fn(&mut World) + Send + Sync + 'static,
    ) {
        let inverse = Inverse::Commands([Arc::new(undo), Arc::new(redo)]);
        self.done.push_back(Step { terrain, inverse, bytes: COMMANDS_BYTES });
        self.undone.clear();
        self.end_stroke();
        self.keep_to_budget();
    }

    /// The same for one of the terrain's own components, if it has changed. `None` is for having none.
    pub(crate) fn record_component<C: Component + Clone + PartialEq>(
        &mut self,
        terrain: Entity,
        before: Option<C>,
        after: Option<C>,
    ) {
        let restore = |component: Option<C>| {
            move |world: &mut World| match (world.get_entity_mut(terrain), component.clone()) {
                (Ok(mut terrain), Some(component)) => _ = terrain.insert(component),
                (Ok(mut terrain), None) => _ = terrain.remove::<C>(),
                (Err(_), _) => {}
            }
        };
        if before != after {
            self.record_commands(terrain, restore(before), restore(after));
        }
    }

    /// Has the next edit begin a new stroke.
    pub fn end_stroke(&mut self) {
        self.is_in_stroke = false;
    }

    /// Takes the latest stroke back. Returns whether there was one.
    pub fn undo(&mut self, editor: &mut TerrainEditor) -> Result<bool, EditError> {
        self.end_stroke();
        revert_last(editor, &mut self.done, &mut self.undone).inspect(|_| self.keep_to_budget())
    }

    /// Brings back the stroke that was undone last. Returns whether there was one.
    pub fn redo(&mut self, editor: &mut TerrainEditor) -> Result<bool, EditError> {
        revert_last(editor, &mut self.undone, &mut self.done).inspect(|_| self.keep_to_budget())
    }

    /// Whether there is a stroke to undo.
    pub fn can_undo(&self) -> bool {
        !self.done.is_empty()
    }

    /// Whether there is a stroke to redo.
    pub fn can_redo(&self) -> bool {
        !self.undone.is_empty()
    }

    /// Forgets every stroke. Call it when you load or clear a terrain's edits.
    pub fn clear(&mut self) {
        *self = Self::default().with_budget_mib(self.budget_mib);
    }

    /// The most memory that its strokes take.
    pub fn memory_bytes(&self) -> u64 {
        self.done.iter().chain(&self.undone).map(|step| step.bytes).sum()
    }

    /// Forgets the steps that are farthest from the present, and keeps the nearest on each side.
    fn keep_to_budget(&mut self) {
        let mut bytes = self.memory_bytes();
        for steps in [&mut self.done, &mut self.undone] {
            while bytes > u64::from(self.budget_mib) << 20 && steps.len() > 1 {
                bytes -= steps.pop_front().map_or(0, |step| step.bytes);
            }
        }
    }
}

/// A step that is refused stays where it is, and those of terrains that have gone are dropped.
fn revert_last(
    editor: &mut TerrainEditor,
    from: &mut VecDeque<Step>,
    to: &mut VecDeque<Step>,
) -> Result<bool, EditError> {
    from.retain(|step| editor.is_terrain(step.terrain));
    let Some(&Step { terrain, ref inverse, bytes }) = from.back() else { return Ok(false) };
    to.push_back(match inverse {
        Inverse::Edit(edit) => Step::new(terrain, editor.revert(terrain, edit)?),
        Inverse::Commands([back, again]) => {
            let command = back.clone();
            editor.commands.queue(move |world: &mut World| command(world));
            Step { terrain, inverse: Inverse::Commands([again.clone(), back.clone()]), bytes }
        }
    });
    from.pop_back();
    Ok(true)
}
