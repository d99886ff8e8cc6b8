//! Maps that do not fit in memory.

use std::{io::Write, process::Command};

use bevy::{math::DVec2, prelude::*};
use bevy_relief::{
    prelude::*,
    terrain::{TileError, TileId, TileLayout, TileMap, TileSource},
};

use crate::{
    HD, Row,
    common::classic,
    median,
    rig::{Rig, looking},
    seconds,
};

const CELL: f32 = 10.0;

/// Mountains about 600 high, at a distance in samples from the map's middle.
fn mountains(point: DVec2) -> f32 {
    let wave = |length: f64| {
        0.8 * length * (point.x / length + 1.3).sin() * (point.y / (1.3 * length) + point.x / 977.0).cos()
    };
    (wave(310.0) + wave(71.0) + wave(13.0) + wave(3.1)) as f32
}

struct Generated(TileLayout);

impl TileSource for Generated {
    async fn tile(&self, id: TileId) -> Result<Vec<f32>, TileError> {
        Ok(self.0.points(id).map(|point| mountains(point - self.0.size.as_dvec2() / 2.0)).collect())
    }
}

fn generated(side: u32) -> TileMap {
    let layout = TileLayout::new(UVec2::splat(side)).with_cell_size(Vec2::splat(CELL));
    TileMap::new(layout, Generated(layout)).unwrap()
}

fn view() -> Transform {
    looking(vec3(0.0, 700.0, 0.0), vec3(3000.0, 0.0, -2000.0))
}

/// From spawning a map to its settled picture, in an app whose shaders are compiled.
fn seconds_to_a_picture(map: impl FnOnce() -> TileMap) -> f64 {
    let mut rig = Rig::new();
    rig.spawn(classic::sun(vec3(-0.86, 0.5, -0.4)));
    let camera = rig.camera(HD, view());
    rig.insert(camera, Projection::from(PerspectiveProjection { far: 1e7, ..default() }));
    let warming = rig.spawn(Terrain::from_fn(|_, _| 0.0).with_size(Vec2::splat(20_000.0)).with_cell_size(500.0));
    rig.settle();
    rig.world().despawn(warming);
    seconds(|| {
        // As behind a loading screen.
        let terrain = rig.spawn((Terrain::from_tiles(map()), Visibility::Hidden));
        rig.until(|rig| rig.status(terrain).is_settled());
        rig.insert(terrain, Visibility::Visible);
        rig.frames(1);
    })
}

pub fn first_picture() -> Row {
    let [large, small] = [100_000, 4097].map(|side| seconds_to_a_picture(|| generated(side)));
    (large / small, format!("100,000²: {large:.2} s; 4097²: {small:.2} s"))
}

/// The most that tiles take on a flight of 990 km at 250 m a frame, with nothing drawn.
pub fn flight() -> Row {
    let mut rig = Rig::new();
    let camera = rig.blind_camera(HD, view().with_translation(vec3(-495e3, 700.0, 0.0)));
    let terrain = rig.spawn(Terrain::from_tiles(generated(100_000)));
    rig.settle();
    let mut most = 0;
    let frames = (0..3960).map(|_| {
        rig.edit::<Transform>(camera).translation.x += 250.0;
        most = most.max(rig.status(terrain).map_bytes);
        1e3 * seconds(|| rig.frames(1))
    });
    let frames: Vec<_> = frames.collect();
    let worst = frames.iter().copied().fold(0.0, f64::max);
    (
        most as f64 / f64::from(1 << 20),
        format!("the median frame takes {:.1} ms, and the worst {worst:.1}", median(frames)),
    )
}

/// What this process has read, from any file. Linux only.
fn bytes_read() -> f64 {
    let counters = std::fs::read_to_string("/proc/self/io").unwrap_or_default();
    counters.split_whitespace().nth(1).and_then(|count| count.parse().ok()).unwrap_or(f64::NAN)
}

/// Of a COG of 32768² that GDAL makes, which takes minutes and 6 GB of disk; or of the file that `RELIEF_COG` names.
pub fn part_of_a_cog() -> Row {
    let folder = tempfile::tempdir().unwrap();
    let path = std::env::var_os("RELIEF_COG").map(Into::into).unwrap_or_else(|| {
        let mut raw = std::fs::File::create(folder.path().join("map.bil")).unwrap();
        for row in -16384..16384 {
            let heights: Vec<_> =
                (-16384..16384).map(|column| mountains(ivec2(column, row).as_dvec2()) as i16).collect();
            raw.write_all(bytemuck::cast_slice(&heights)).unwrap();
        }
        let header = "NROWS 32768\nNCOLS 32768\nNBITS 16\nPIXELTYPE SIGNEDINT\nBYTEORDER I\nXDIM 10\nYDIM 10\n";
        std::fs::write(folder.path().join("map.hdr"), header).unwrap();
        let mut convert = Command::new("gdal_translate");
        convert.args("-q -of COG -co COMPRESS=ZSTD -co LEVEL=1 -co RESAMPLING=AVERAGE map.bil map.tif".split(' '));
        assert!(convert.current_dir(folder.path()).status().expect("GDAL's programs are installed").success());
        folder.path().join("map.tif")
    });
    let mut before = 0.0;
    let took = seconds_to_a_picture(|| {
        before = bytes_read();
        TileMap::open(&path, &default()).unwrap()
    });
    let (read, size) = (bytes_read() - before, path.metadata().unwrap().len() as f64);
    (100.0 * read / size, format!("{:.1} of {:.0} MB for the first picture, in {took:.1} s", read / 1e6, size / 1e6))
}
