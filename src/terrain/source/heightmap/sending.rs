//! A [`Heightmap`] in `serde`'s terms, so that a stamp can be sent.

use std::borrow::Cow;

use bevy::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Heightmap, Samples, Voids};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Heightmap")]
struct SentHeightmap<'a> {
    size: UVec2,
    cell_size: Vec2,
    heights: Cow<'a, [f32]>,
    /// Empty if there are none.
    holes: Cow<'a, [bool]>,
}

impl Serialize for Heightmap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Samples { heights, holes } = &*self.samples;
        SentHeightmap { size: self.size, cell_size: self.cell_size, heights: heights.into(), holes: holes.into() }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Heightmap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let SentHeightmap { size, cell_size, heights, holes } = SentHeightmap::deserialize(deserializer)?;
        if !holes.is_empty() && holes.len() != heights.len() {
            return Err(de::Error::invalid_length(holes.len(), &"no holes, or one flag for each height"));
        }
        let map = Self::with_voids(size, heights.into_owned(), Voids::Fill).map_err(de::Error::custom)?;
        Ok(map.with_holes(holes.into_owned()).with_cell_size(cell_size))
    }
}
