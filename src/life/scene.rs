//! A board's cells in a Bevy scene.
//!
//! A scene is written at once and cannot wait for the GPU, so the CPU does what was asked since the last copy.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use bevy::prelude::*;

use super::{LifeGrid, Pattern, RuleTable, board::Board, cells::Cells, request::Request};

/// The most [effort](LifeGrid::effort_of_generation) that saving spends on steps, which is about half a second's.
/// Past it, the scene has the generation that was reached.
const MAX_EFFORT: u64 = 1 << 33;

#[derive(Serialize, Deserialize)]
struct SavedCells {
    /// With the suffix of its grid.
    rule: String,
    /// The `.rule` file, if the rule has one.
    table: Option<String>,
    rle: String,
}

impl Serialize for Cells {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut twin = self.clone();
        let mut effort = 0;
        while let Some(next) = twin.requests.front() {
            let is_step = matches!(next, Request::Step(_));
            if is_step {
                effort += twin.grid.as_ref().map_or(0, LifeGrid::effort_of_generation);
            }
            if effort > MAX_EFFORT {
                break;
            }
            twin.run_next_on_cpu(if is_step { 1 } else { u64::MAX });
        }
        let saved = twin.grid.map(|grid| SavedCells {
            rule: grid.board().rule_with_grid(),
            table: grid.board().table().map(|table| table.source().into()),
            rle: grid.pattern(grid.board().whole()).with_rule(None).to_rle(),
        });
        // A board that has not been looked at yet has no cells, and only how it will start.
        (saved, self.starts_empty).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Cells {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (saved, starts_empty) = <(Option<SavedCells>, bool)>::deserialize(deserializer)?;
        let Some(saved) = saved else { return Ok(Self { starts_empty, ..default() }) };
        saved.restore().map_err(|cause| D::Error::custom(format!("a Life board's cells cannot be read: {cause}")))
    }
}

impl SavedCells {
    fn restore(self) -> Result<Cells, Box<dyn std::error::Error>> {
        let tables = Vec::from_iter(self.table.map(|text| text.parse::<RuleTable>()).transpose()?);
        let board = Board::new(UVec2::ZERO, default(), &self.rule, &tables)?;
        let pattern: Pattern = self.rle.parse()?;
        board.check_fit(&pattern)?;
        let requests = [
            Request::Become { board: board.clone(), keeps_cells: false },
            Request::Restart { generation: pattern.generation(), rows: 0..0 },
            Request::stamp(&pattern, board.place(&pattern)),
        ];
        Ok(Cells { requests: requests.into(), board: Some(board), tables, ..default() })
    }
}
