//! Shares the layers' maps out among texture arrays.
//!
//! Uncompressed maps go two to a slice: colour with height, and normal with roughness. Compressed ones
//! cannot be merged, so then heights and roughness have an array of their own, the *reliefs*.

use bevy::{platform::collections::HashMap, prelude::*};

use super::arrays::{Limits, Map, Slice, array_of};
use crate::terrain::components::{GroundTexture, TerrainLayer};

/// The most texels along a side of a layer's map.
const MAX_SIDE: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Image(AssetId<Image>),
    /// With its index among [`GroundTexture::maps`].
    Generated(GroundTexture, usize),
}

/// One layer's colour, height, normal and roughness maps.
pub(super) type Sources = [Option<Source>; 4];

/// Images that are not `loaded` are left out.
pub(super) fn sources_of(layer: &TerrainLayer, loaded: impl Fn(AssetId<Image>) -> bool) -> Sources {
    let images = layer.maps().map(|map| map.map(Handle::id).filter(|&id| loaded(id)));
    let texture = layer.texture.filter(|_| images[0].is_none());
    let generated = |index: usize| texture.filter(|_| index < 3).map(|texture| Source::Generated(texture, index));
    std::array::from_fn(|index| images[index].map(Source::Image).or(generated(index)))
}

pub(super) struct Packed<I> {
    /// Colours, normals and reliefs.
    pub arrays: [Option<I>; 3],
    /// For each layer: the slices of its four maps, or -1. Merged maps have only the first's.
    pub slices: Vec<(Sources, IVec4)>,
    pub is_merged: bool,
    /// The channel of the reliefs that holds roughness.
    pub roughness_channel: u32,
}

/// The slices of one array. Layers with the same maps share one.
#[derive(Default)]
struct SliceList {
    keys: Vec<[Option<Source>; 2]>,
    slices: Vec<Slice>,
}

impl SliceList {
    fn index_of(&mut self, key: [Option<Source>; 2], slice: Option<Slice>) -> i32 {
        let Some(slice) = slice.filter(|_| key != [None; 2]) else { return -1 };
        let index = self.keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.keys.push(key);
            self.slices.push(slice);
            self.keys.len() - 1
        });
        index as i32
    }
}

/// `maps` lacks the sources that are unusable.
pub(super) async fn pack(layers: Vec<Sources>, maps: HashMap<Source, Map>, limits: Limits) -> Packed<Image> {
    let is_merged = maps.values().all(|map| map.compressed().is_none());
    let map = |source: Option<Source>| maps.get(&source?).cloned();
    let [mut colors, mut normals, mut reliefs] = <[SliceList; 3]>::default();
    let mut slices = Vec::new();
    for sources in layers {
        let usable = sources.map(|source| source.filter(|source| maps.contains_key(source)));
        let [color, height, normal, roughness] = usable;
        let [merged_height, merged_roughness] = [height, roughness].map(|source| source.filter(|_| is_merged));
        let grey = |source, channel| map(source).filter(|_| !is_merged).map(|map| Slice::Grey(map, channel));
        let indices = ivec4(
            colors.index_of([color, merged_height], Some(Slice::ColorAndHeight(map(color), map(merged_height)))),
            reliefs.index_of([height, None], grey(height, 0)),
            normals.index_of(
                [normal, merged_roughness],
                Some(Slice::NormalAndRoughness(map(normal), map(merged_roughness))),
            ),
            reliefs.index_of([None, roughness], grey(roughness, 1)),
        );
        slices.push((sources, indices));
    }

    let limits = Limits { side: limits.side.min(MAX_SIDE), ..limits };
    let colors = array_of(colors.slices, "colour maps", limits).await;
    let normals = array_of(normals.slices, "normal maps", limits).await;
    let reliefs = array_of(reliefs.slices, "height and roughness maps", limits).await;
    let has_green = reliefs.as_ref().is_some_and(|array| array.texture_descriptor.format.components() > 1);
    Packed { arrays: [colors, normals, reliefs], slices, is_merged, roughness_channel: has_green.into() }
}
