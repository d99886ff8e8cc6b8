//! Drapes web tiles of pictures over a terrain that has a place on the Earth.

use bevy::{
    asset::RenderAssetUsages,
    image::{CompressedImageFormats, ImageFormat, ImageSampler, ImageType},
    math::{DAffine2, DVec2},
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::TextureFormat,
    tasks::{IoTaskPool, Task, futures::check_ready},
};

use crate::{
    maps::{
        mips::write_unorm,
        texels::{Texels, fill, image},
    },
    terrain::{
        components::{TerrainLayers, TerrainStatus},
        field::{Field, Ground},
        source::{
            heightmap::MapPlace,
            tiles::{TileError, fetch, fill_in},
        },
    },
};

/// In texels. Tiles are taken to have 256 for this.
const MAX_SIDE: f64 = 4096.0;
const TILE_SIDE: f64 = 256.0;
const REQUESTS_AT_ONCE: usize = 8;

/// Gives a terrain a [`color_map`](TerrainLayers::color_map) made of web tiles, such as a satellite's.
///
/// The terrain's file or [`TileMap`](crate::terrain::TileMap) must be geographic or in Web Mercator. It gets one
/// picture, of the finest zoom at which it has at most 4096 pixels a side. Where a tile does not come, the
/// layers show. The game's Bevy needs the feature for the tiles' format: `png`, `jpeg` or `webp`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, terrain::TerrainImagery};
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     let imagery = TerrainImagery::new("photos/{z}/{x}/{y}.jpg", 12);
///     commands.spawn((Terrain::from_heightmap(assets.load("N45E006.hgt")), imagery));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Clone)]
#[require(Draping)]
#[type_path = "bevy_relief::terrain"]
#[non_exhaustive]
pub struct TerrainImagery {
    /// An asset path or a web address with `{z}`, `{x}` and `{y}` in it.
    pub address: String,
    /// The finest that there are tiles for.
    pub max_zoom: u8,
}

impl TerrainImagery {
    /// Those at this [`address`](Self::address), up to this [`max_zoom`](Self::max_zoom).
    pub fn new(address: impl Into<String>, max_zoom: u8) -> Self {
        Self { address: address.into(), max_zoom }
    }
}

#[derive(Component, Default)]
pub(super) struct Draping {
    /// What the last task was begun for, with the source's serial.
    made_for: Option<(TerrainImagery, u64)>,
    task: Option<Task<Image>>,
    picture: Option<Handle<Image>>,
}

pub(super) fn drape(
    mut terrains: Query<(
        Entity,
        Option<&TerrainImagery>,
        &Ground,
        (&mut Draping, &mut TerrainLayers, &mut TerrainStatus),
    )>,
    (assets, mut images): (Res<AssetServer>, ResMut<Assets<Image>>),
) {
    for (entity, imagery, ground, (mut draping, mut layers, mut status)) in &mut terrains {
        let wanted = imagery.zip(ground.field());
        if wanted.map(|(imagery, field)| (imagery, field.source.serial))
            != draping.made_for.as_ref().map(|(old, serial)| (old, *serial))
        {
            if draping.picture.is_some() && layers.color_map == draping.picture {
                layers.color_map = None;
            }
            *draping = default();
            if let Some((imagery, field)) = wanted {
                draping.made_for = Some((imagery.clone(), field.source.serial));
                draping.task =
                    Frame::of(field).map(|frame| IoTaskPool::get().spawn(frame.paint(imagery.clone(), assets.clone())));
                if draping.task.is_none() {
                    error!("terrain {entity} gets no imagery, since its heights have no latitude and longitude");
                }
            }
        }
        if let Some(picture) = draping.task.as_mut().and_then(check_ready) {
            draping.picture = Some(images.add(picture));
            layers.color_map.clone_from(&draping.picture);
            draping.task = None;
        }
        if status.imagery_pending != draping.task.is_some() {
            status.imagery_pending = draping.task.is_some();
        }
    }
}

/// Where a terrain lies among web tiles.
struct Frame {
    place: MapPlace,
    /// From 0 to 1 across the terrain, to the map's coordinates.
    from_uv: DAffine2,
}

impl Frame {
    fn of(field: &Field) -> Option<Self> {
        let (place, (_, map_from_grid)) = field.source.place_on_earth().zip(field.frame.map)?;
        let from_uv = place.from_sample * map_from_grid * DAffine2::from_scale(field.grid.cells?.as_dvec2());
        place.lat_lon(from_uv.translation).map(|_| Self { place, from_uv })
    }

    /// From 0 to 1 across the world.
    fn in_web_square(&self, uv: DVec2) -> DVec2 {
        self.place.lat_lon(self.from_uv.transform_point2(uv)).unwrap_or_default().in_web_square()
    }

    async fn paint(self, imagery: TerrainImagery, assets: AssetServer) -> Image {
        let span = (self.in_web_square(DVec2::ONE) - self.in_web_square(DVec2::ZERO)).abs();
        let zoom = ((MAX_SIDE / TILE_SIDE / span.max_element()).log2() as u32).min(imagery.max_zoom.min(24).into());
        let tiles_a_side = f64::from(1_u32 << zoom);
        let size = (span * tiles_a_side * TILE_SIDE).round().clamp(DVec2::ONE, DVec2::splat(MAX_SIDE)).as_uvec2();
        // North is up in both, so a column has one place among the tiles whatever its row.
        let [columns, rows] = [0, 1].map(|axis| {
            let place =
                |texel: u32| self.in_web_square(DVec2::splat((f64::from(texel) + 0.5) / f64::from(size[axis])))[axis];
            (0..size[axis]).map(|texel| place(texel).rem_euclid(1.0) * tiles_a_side).collect::<Vec<_>>()
        });
        let distinct = |places: &[f64]| {
            places.chunk_by(|a, b| a.floor() == b.floor()).map(|run| run[0] as u32).collect::<Vec<_>>()
        };
        let across = distinct(&columns);
        let wanted: Vec<_> =
            distinct(&rows).into_iter().flat_map(|row| across.iter().map(move |&column| uvec2(column, row))).collect();

        let mut tiles = HashMap::new();
        let mut faults = Vec::new();
        for batch in wanted.chunks(REQUESTS_AT_ONCE) {
            let request =
                |&tile: &UVec2| IoTaskPool::get().spawn(read(assets.clone(), fill_in(&imagery.address, zoom, tile)));
            for (tile, request) in batch.iter().zip(batch.iter().map(request).collect::<Vec<_>>()) {
                match request.await {
                    Ok(texels) => _ = tiles.insert(*tile, texels),
                    Err(fault) => faults.push(format!("{}: {fault}", fill_in(&imagery.address, zoom, *tile))),
                }
            }
        }
        if let Some(first) = faults.first() {
            warn!("{} of {} tiles of imagery are left out, such as {first}", faults.len(), wanted.len());
        }
        let bytes = fill(size, |at| {
            let place = DVec2::new(columns[at.x as usize], rows[at.y as usize]);
            tiles.get(&place.as_uvec2()).map_or([0; 4], |tile| write_unorm(tile.bilinear(place.fract().as_vec2())))
        });
        // The terrain uploads a copy of its own.
        Image { asset_usage: RenderAssetUsages::MAIN_WORLD, ..image(size, TextureFormat::Rgba8UnormSrgb, bytes) }
    }
}

async fn read(assets: AssetServer, address: String) -> Result<Texels<'static>, TileError> {
    let bytes = fetch(&assets, &address).await?;
    // Addresses need not end in the format's name.
    let extension = match bytes.first() {
        Some(0xff) => "jpg",
        Some(b'R') => "webp",
        _ => "png",
    };
    let format = ImageFormat::from_extension(extension)
        .ok_or_else(|| TileError::Unavailable(format!("Bevy's feature for .{extension} files is off")))?;
    let usage = RenderAssetUsages::MAIN_WORLD;
    let image = Image::from_buffer(
        &bytes,
        ImageType::Format(format),
        CompressedImageFormats::NONE,
        true,
        ImageSampler::Default,
        usage,
    );
    let image = image.map_err(|cause| TileError::Damaged(cause.to_string()))?;
    Texels::of(&image).map(Texels::into_owned).map_err(|cause| TileError::Damaged(cause.to_string()))
}
