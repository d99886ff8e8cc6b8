//! Elevation files against GDAL, which writes them and reads them back.

use std::{path::Path, process::Command};

use bevy::prelude::*;
use bevy_relief::{
    prelude::*,
    terrain::{HeightmapSettings, RgbEncoding, Voids},
};

use crate::rig::{self, log, pixels};

const SIZE: UVec2 = uvec2(70, 50);

/// A folder with `base.tif`: 30 x 20 metre cells in UTM at 60° north, whose north-west has no data.
struct Workshop(tempfile::TempDir);

impl Workshop {
    fn new() -> Self {
        let workshop = Self(tempfile::tempdir().unwrap());
        let height = |at: UVec2| {
            if at.max_element() < 35 { -9999 } else { 1 + (at.x * at.x + at.y * 7 + at.x * at.y) as i32 % 250 }
        };
        let heights: Vec<_> = pixels(SIZE).map(|at| height(at).to_string()).collect();
        let header = "ncols 70\nnrows 50\nxllcorner 499000\nyllcorner 6651000\ndx 30\ndy 20\nNODATA_value -9999\n";
        std::fs::write(workshop.path("seed.asc"), format!("{header}{}", heights.join(" "))).unwrap();
        workshop.run("gdal_translate -a_srs EPSG:32632 -ot Float32 seed.asc base.tif");
        workshop
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    fn run(&self, line: &str) {
        let mut words = line.split(' ');
        let output = Command::new(words.next().unwrap()).args(words).current_dir(self.0.path()).output();
        let output = output.expect("GDAL's programs are installed");
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn open(&self, name: &str, change: impl FnOnce(&mut HeightmapSettings)) -> Heightmap {
        let mut settings = HeightmapSettings::default();
        settings.voids = Voids::Holes;
        change(&mut settings);
        Heightmap::open(self.path(name), &settings).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// GDAL's own heights, scaled, row by row as they are stored. Nothing where its mask has no data.
    fn gdals_heights(&self, name: &str) -> Vec<Option<f32>> {
        self.run(&format!(
            "gdal_translate -of ENVI -unscale -ot Float32 -b 1 -b mask,1 -co INTERLEAVE=BSQ {name} truth.bin"
        ));
        let values: Vec<f32> = bytemuck::pod_collect_to_vec(&std::fs::read(self.path("truth.bin")).unwrap());
        let (heights, mask) = values.split_at(values.len() / 2);
        heights.iter().zip(mask).map(|(&height, &mask)| (mask != 0.0).then_some(height)).collect()
    }

    /// Writes `name` from `base.tif` with this geotransform.
    fn transformed(&self, name: &str, transform: &str) {
        self.run("gdal_translate -of VRT base.tif plain.vrt");
        let text = std::fs::read_to_string(self.path("plain.vrt")).unwrap();
        let (before, rest) = text.split_once("<GeoTransform>").unwrap();
        let after = rest.split_once("</GeoTransform>").unwrap().1;
        std::fs::write(self.path("turned.vrt"), format!("{before}<GeoTransform>{transform}</GeoTransform>{after}"))
            .unwrap();
        self.run(&format!("gdal_translate turned.vrt {name}"));
    }
}

fn heights(map: &Heightmap) -> Vec<Option<f32>> {
    pixels(map.size()).map(|at| map.height(at).filter(|_| !map.is_hole(at))).collect()
}

#[track_caller]
fn assert_same(found: &[Option<f32>], expected: &[Option<f32>], name: &str) {
    assert_eq!(found.len(), expected.len(), "{name}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = found.zip(*expected).map_or(found == expected, |(a, b)| (a - b).abs() < 1e-3);
        assert!(is_close, "{name}, sample {index}: {found:?}, and not {expected:?}");
    }
}

#[test]
#[ignore = "needs GDAL"]
fn every_ordinary_option_gives_gdals_heights_and_voids() {
    let _turn = rig::with_others();
    let workshop = Workshop::new();
    let small_tiles = "-co TILED=YES -co BLOCKXSIZE=16 -co BLOCKYSIZE=16";
    let masked = "-a_nodata none -b 1 -mask mask,1";
    let options = [
        "-ot Int16 -a_scale 0.1 -a_offset 200",
        "-a_srs EPSG:32632+5773 -a_scale 0.5 -a_offset -3",
        "-co COMPRESS=ZSTD",
        "-co COMPRESS=ZSTD -co PREDICTOR=3",
        "-co COMPRESS=LZW -co PREDICTOR=2 -ot Int32",
        "-co COMPRESS=PACKBITS -co ENDIANNESS=BIG -co BIGTIFF=YES",
        "-co COMPRESS=DEFLATE -co BLOCKYSIZE=7 -ot Float64",
        "-ot UInt32 -a_nodata 0",
        "-ot Byte -a_nodata 0",
        "-co NBITS=16 -a_nodata none",
        "-co COMPRESS=LZW -co PREDICTOR=2",
        "-co COMPRESS=DEFLATE -co PREDICTOR=3 -co NBITS=16 -a_nodata none",
        &format!("{small_tiles} -co COMPRESS=LZW -co PREDICTOR=3"),
        &format!("{small_tiles} -co COMPRESS=LZW -co PREDICTOR=2 -co ENDIANNESS=BIG -ot Int16"),
        "-ot Int64",
        "-ot UInt16 -a_nodata 0 -co PHOTOMETRIC=MINISWHITE",
        "-co PHOTOMETRIC=MINISWHITE",
        "-co PROFILE=GeoTIFF -a_scale 0.1 -a_offset 200",
        "-co PROFILE=BASELINE -a_scale 0.1",
        "-co PROFILE=BASELINE -co TFW=YES -a_nodata none --config GDAL_PAM_ENABLED NO",
        "-of AAIGrid -a_scale 0.1 -a_offset 200",
        "-of COG",
        &format!("{masked} -of COG"),
        &format!("{small_tiles} -co SPARSE_OK=YES"),
        &format!("{small_tiles} -co SPARSE_OK=YES -co COMPRESS=DEFLATE -ot Int16"),
        masked,
        &format!("{masked} --config GDAL_TIFF_INTERNAL_MASK YES"),
        &format!("{masked} {small_tiles} --config GDAL_TIFF_INTERNAL_MASK YES -co COMPRESS=LZW"),
        "-ot UInt16 -a_nodata none -b 1 -b mask,1 -co ALPHA=YES",
        &format!("-ot UInt16 -a_nodata none -b 1 -b mask,1 -co ALPHA=YES -co INTERLEAVE=BAND {small_tiles}"),
        "-ot Byte -a_nodata none -b 1 -b 1 -b 1 -b mask,1 -co PHOTOMETRIC=RGB -co ALPHA=YES",
        "-ot UInt16 -a_nodata 0 -b 1 -b 1 -b 1 -co PHOTOMETRIC=RGB -co INTERLEAVE=BAND",
        "-of AAIGrid",
        "-of AAIGrid -co DECIMAL_PRECISION=2 -ot Float64",
    ];
    for (index, options) in options.into_iter().enumerate() {
        let name = format!("{index}.{}", if options.contains("AAIGrid") { "asc" } else { "tif" });
        workshop.run(&format!("gdal_translate {options} base.tif {name}"));
        let map = workshop.open(&name, |_| {});
        assert_same(&heights(&map), &workshop.gdals_heights(&name), options);
        assert_eq!(map.cell_size(), vec2(30.0, 20.0), "{options}");
    }

    for (options, named) in
        [("-co COMPRESS=LERC", "LERC"), ("-ot UInt16 -co NBITS=12", "12 bits"), ("-b 1 -b 1", "ambiguous")]
    {
        workshop.run(&format!("gdal_translate {options} base.tif unread.tif"));
        let message = Heightmap::open(workshop.path("unread.tif"), &default()).unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
        workshop.run(&message.split('`').nth(1).unwrap().replace("FILE", "unread.tif"));
        assert_eq!(workshop.open("out.tif", |_| {}).size(), SIZE);
    }
}

#[test]
#[ignore = "needs GDAL"]
fn any_geotransform_comes_out_north_up_as_gdalwarp_has_it() {
    let _turn = rig::with_others();
    let workshop = Workshop::new();
    let flips = ["499000, 30, 0, 6651000, 0, 20", "499000, -30, 0, 6651000, 0, -20", "499000, 0, 20, 6651000, -30, 0"];
    for (transform, cell) in flips.into_iter().zip([vec2(30.0, 20.0), vec2(30.0, 20.0), vec2(20.0, 30.0)]) {
        workshop.transformed("flipped.tif", transform);
        workshop.run(&format!("gdalwarp -overwrite -tr {} {} flipped.tif upright.tif", cell.x, cell.y));
        let map = workshop.open("flipped.tif", |_| {});
        assert_same(&heights(&map), &workshop.gdals_heights("upright.tif"), transform);
        assert_eq!(map.cell_size(), cell);
    }

    // Turned by 36.87°: the middle of the map stays the middle, so a stored sample is found by its offset from that.
    workshop.transformed("turned.tif", "499000, 24, 12, 6651000, 18, -16");
    let map = workshop.open("turned.tif", |_| {});
    let stored = workshop.gdals_heights("base.tif");
    let mut compared = 0;
    for at in pixels(map.size()).filter(|&at| !map.is_hole(at)) {
        let east_and_south = at.as_vec2() * vec2(30.0, 20.0) - vec2(0.0, 69.0 * 18.0);
        let point = Mat2::from_cols(vec2(24.0, -18.0), vec2(12.0, 16.0)).inverse() * east_and_south;
        let (low, place) = (point.as_uvec2().min(SIZE - 2), point - point.as_uvec2().min(SIZE - 2).as_vec2());
        let corner = |x, y| stored[((low.y + y) * SIZE.x + low.x + x) as usize].unwrap_or(f32::NAN);
        let expected = corner(0, 0).lerp(corner(1, 0), place.x).lerp(corner(0, 1).lerp(corner(1, 1), place.x), place.y);
        assert!(expected.is_nan() || (map.height(at).unwrap() - expected).abs() < 0.02, "{at}");
        compared += 1;
    }
    assert!(compared > 2000 && map.cell_size().abs_diff_eq(vec2(30.0, 20.0), 1e-4));
}

#[test]
#[ignore = "needs GDAL"]
fn a_map_has_its_size_on_the_ground_in_any_projection() {
    let _turn = rig::with_others();
    let workshop = Workshop::new();
    // A baseline TIFF has its place in the file beside it.
    let drivers = [("tif", "-of GTiff"), ("asc", "-of AAIGrid"), ("tiff", "-co PROFILE=BASELINE")];
    for (code, (extension, driver)) in
        [3857, 3395, 4087, 4326, 25832].into_iter().flat_map(|code| drivers.map(|driver| (code, driver)))
    {
        // Left to itself, gdalwarp rounds the extent to whole square pixels.
        let extent = "-te 499000 6651000 501100 6652000 -te_srs EPSG:32632 -ts 70 50";
        workshop.run(&format!("gdalwarp -overwrite -t_srs EPSG:{code} {extent} base.tif warped.tif"));
        let name = format!("{code}.{extension}");
        workshop.run(&format!("gdal_translate {driver} warped.tif {name}"));
        let cell = workshop.open(&name, |_| {}).cell_size();
        assert!((cell / vec2(30.0, 20.0)).abs_diff_eq(Vec2::ONE, 0.003), "{name}: {cell}");
    }
}

#[test]
#[ignore = "needs GDAL"]
fn transparent_terrain_rgb_is_a_void_in_each_format() {
    let _turn = rig::with_others();
    let workshop = Workshop::new();
    let metres = |at: UVec2| (at.x > 9).then_some(100.0 + (at.x * at.y) as f32 / 10.0);
    let pixel = |x, y| {
        metres(uvec2(x, y)).map_or([0; 4], |height| ((((height + 1e4) * 10.0).round() as u32) << 8 | 255).to_be_bytes())
    };
    image::RgbaImage::from_fn(SIZE.x, SIZE.y, |x, y| pixel(x, y).into()).save(workshop.path("tile.png")).unwrap();
    workshop.run("gdal_translate -co LOSSLESS=YES tile.png tile.webp");
    workshop.run("gdal_translate tile.png tile.tif");
    for name in ["tile.png", "tile.webp", "tile.tif"] {
        let map = workshop.open(name, |settings| settings.encoding = Some(RgbEncoding::Mapbox));
        assert_same(&heights(&map), &pixels(SIZE).map(metres).collect::<Vec<_>>(), name);
    }
}

#[test]
#[ignore = "needs GDAL"]
fn feet_and_a_paint_programs_range_are_kept_with_one_warning_that_names_the_setting() {
    let _turn = rig::alone();
    log::capture();
    let workshop = Workshop::new();
    let stored = workshop.gdals_heights("base.tif");
    for (system, words) in
        [("EPSG:2263", ["feet", "`cell_size` to 9.144"]), ("EPSG:32632+6360", ["feet", "`height_range` to 0.3048"])]
    {
        workshop.run(&format!("gdal_translate -a_srs {system} base.tif feet.tif"));
        assert_same(&heights(&workshop.open("feet.tif", |_| {})), &stored, system);
        log::expect_one(&words);
    }
    workshop.run("gdal_translate -co PROFILE=BASELINE -ot UInt16 -scale 0 250 0 65535 base.tif painted.tif");
    assert_eq!(*workshop.open("painted.tif", |_| {}).height_range().end(), 65535.0);
    log::expect_one(&["painted.tif", "`height_range`"]);
    workshop.open("painted.tif", |settings| settings.height_range = Some([0.0, 9.0]));
    assert_eq!(log::take(), [""; 0]);
}

#[test]
#[ignore = "needs GDAL"]
fn version_1_edits_on_a_map_that_was_misread_open_on_the_same_samples() {
    let _turn = rig::with_others();
    let workshop = Workshop::new();
    // As large as the fixture's terrain, and south up. Version 1 read it unflipped, with cells of 1.
    workshop
        .run("gdal_translate -outsize 129 129 -a_nodata none -scale 0 1 0 0 -a_ullr 0 0 258 258 base.tif level.tif");
    let mut rig = rig::Rig::server((AssetPlugin::default(), TerrainPlugin::default()));
    let map = rig.add(workshop.open("level.tif", |_| {}));
    let terrain = rig.spawn(Terrain::from_heightmap(map));
    rig.frames(1);
    rig.editor(|editor| {
        editor.load(terrain, Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version_1.edits"))
    })
    .unwrap();
    assert_eq!(rig.query(|terrain| [80.0, -80.0].map(|z| terrain.height(vec2(-80.0, z)))), [Some(5.0), Some(0.0)]);
}
