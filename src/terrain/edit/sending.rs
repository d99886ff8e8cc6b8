//! A [`TerrainEdit`] in `serde`'s terms: its rectangles, and an edits file of what lies in them.

use bevy::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{TerrainEdit, file};
use crate::terrain::{
    field::Sheet,
    space::{ENDLESS_REACH, overlap},
};

/// Many minutes of one stroke. Each costs the receiver a search.
const MAX_AREAS: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
#[serde(rename = "TerrainEdit")]
struct SentEdit {
    areas: Vec<IRect>,
    edits: Vec<u8>,
}

impl Serialize for TerrainEdit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let sheet = Sheet { frame: self.frame, store: self.before.clone() };
        let edits = file::encode(&sheet, None).map_err(ser::Error::custom)?;
        SentEdit { areas: self.areas.clone(), edits }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for TerrainEdit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let SentEdit { areas, edits } = SentEdit::deserialize(deserializer)?;
        if areas.len() > MAX_AREAS {
            return Err(de::Error::custom(format!("a terrain edit may have at most {MAX_AREAS} rectangles")));
        }
        let Sheet { frame, store } = file::decode(&edits[..]).map_err(de::Error::custom)?.sheet;
        let areas = areas.into_iter().filter_map(|area| overlap(area, EVERY_SAMPLE)).collect();
        Ok(Self::of(frame, &store, areas))
    }
}

const EVERY_SAMPLE: IRect = IRect { min: IVec2::splat(-ENDLESS_REACH), max: IVec2::splat(ENDLESS_REACH) };
