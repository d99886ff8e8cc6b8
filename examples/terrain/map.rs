//! Opens a file or a folder, whole or to stream.

use std::{fmt, path::Path};

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    scatter::Scatter,
    terrain::{Band, ByteOrder, HeightSource, HeightmapSettings, Resampling, RgbEncoding, TileMap, Voids},
};

use crate::Arguments;

/// A file that can be streamed is, if it has more samples than this a side.
const LARGEST_READ_WHOLE: u32 = 8193;

pub enum Map {
    Whole(Heightmap),
    Streamed(TileMap),
}

fn settings_of(arguments: &Arguments) -> HeightmapSettings {
    let mut settings = HeightmapSettings::default();
    settings.height_range = arguments.heights;
    settings.cell_size = arguments.cell_size;
    settings.raw_size = arguments.raw_size.map(Into::into);
    settings.byte_order = if arguments.byte_order == "big" { ByteOrder::Big } else { ByteOrder::Little };
    let encoding = |name: &String| if name == "mapbox" { RgbEncoding::Mapbox } else { RgbEncoding::Terrarium };
    settings.encoding = arguments.encoding.as_ref().map(encoding);
    settings.voids = if arguments.voids == "holes" { Voids::Holes } else { Voids::Fill };
    settings
}

impl Map {
    pub fn open(path: &Path, arguments: &Arguments) -> Result<Self, String> {
        let settings = settings_of(arguments);
        let needs_whole =
            arguments.crop.is_some() || arguments.resample.is_some() || arguments.erode || arguments.export.is_some();
        if path.is_dir() && needs_whole {
            return Err(format!("{}: --crop, --resample, --erode and --export need a single file", path.display()));
        }
        let is_tiff =
            path.extension().is_some_and(|extension| extension.to_string_lossy().to_lowercase().starts_with("tif"));
        let large_file = (is_tiff && !needs_whole).then(|| TileMap::open(path, &settings).ok()).flatten();
        let map = match large_file.filter(|map| map.layout().size.max_element() > LARGEST_READ_WHOLE) {
            Some(map) => Ok(Self::Streamed(map)),
            None if path.is_dir() => TileMap::open(path, &settings).map(Self::Streamed),
            None => Heightmap::open(path, &settings).map(Self::Whole),
        };
        map.map_err(|error| {
            // Each loader setting has a flag here.
            let flags = [
                ("`encoding`", "--encoding"),
                ("`raw_size`", "--raw-size"),
                ("`cell_size`", "--cell-size"),
                ("`height_range`", "--heights"),
            ];
            let cause = flags.iter().fold(error.to_string(), |cause, (setting, flag)| cause.replace(setting, flag));
            format!("{}: {cause}", path.display())
        })
    }

    pub fn terrain(&self, arguments: &Arguments, heightmaps: &mut Assets<Heightmap>) -> Terrain {
        let map = match self {
            Self::Streamed(map) => return Terrain::from_tiles(map.clone()),
            Self::Whole(map) => map,
        };
        let noise_height = arguments.noise.unwrap_or(map.cell_size().min_element() / 20.0);
        let resampling = |cell| Resampling::new(cell).with_noise_height(noise_height).with_seed(arguments.seed);
        let mut terrain = Terrain::from_heightmap(heightmaps.add(map.clone()));
        terrain.crop = arguments.crop.map(|[west, north, east, south]| URect::new(west, north, east, south));
        terrain.resampling = arguments.resample.map(resampling);
        terrain
    }
}

/// What `--info` prints.
impl fmt::Display for Map {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Whole(map) => {
                let (size, heights) = (map.size(), map.height_range());
                write!(f, "{} x {} samples, heights {} to {}", size.x, size.y, heights.start(), heights.end())
            }
            Self::Streamed(map) => {
                let layout = map.layout();
                let (size, cell) = (layout.size, layout.cell_size);
                write!(f, "{} x {} samples, cells of {:.2} x {:.2}, ", size.x, size.y, cell.x, cell.y)?;
                write!(f, "streamed in tiles of {} at levels 0 to {}", layout.tile_side, layout.levels - 1)?;
                let middle = layout.place.and_then(|place| place.lat_lon_of((size - 1).as_dvec2() / 2.0));
                middle.map_or(Ok(()), |middle| write!(f, ", around {:.4},{:.4}", middle.latitude, middle.longitude))
            }
        }
    }
}

/// The presets, with their tree and snow lines nearer the top: a map's view is of its highest ground.
pub fn cover() -> (TerrainLayers, Scatter) {
    let raise = |height: f32| if (0.05..1.0).contains(&height) { height.powf(0.2) } else { height };
    let raised = |band: Band| Band::between(raise(band.start), raise(band.end), band.fade / 2.0);
    let (mut layers, mut scatter) = (TerrainLayers::natural(), Scatter::temperate());
    layers.layers.iter_mut().for_each(|layer| layer.heights = raised(layer.heights));
    scatter.kinds.iter_mut().for_each(|kind| kind.heights = raised(kind.heights));
    (layers, scatter)
}

/// How far one should see on a terrain: across a small map, and to a real horizon on a large one.
pub fn reach(terrain: &Terrain, heightmaps: &Assets<Heightmap>) -> f32 {
    let (samples, cell_size) = match &terrain.source {
        HeightSource::Heightmap(map) => heightmaps.get(map).map_or(default(), |map| (map.size(), map.cell_size())),
        HeightSource::Tiles(map) => (map.layout().size, map.layout().cell_size),
        _ => return 9000.0,
    };
    let samples = terrain.crop.map_or(samples, |crop| crop.size().min(samples));
    (2.2 * (samples.as_vec2() * cell_size).max_element()).clamp(1e-3, 20_000.0)
}
