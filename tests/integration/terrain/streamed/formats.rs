//! One surface in every form, and real tiles.

use std::{fs, path::Path, process::Command};

use bevy::{math::DVec2, prelude::*};
use bevy_relief::{
    prelude::*,
    terrain::{HeightmapSettings, LatLon, RgbEncoding, TerrainImagery, TileMap},
};

use super::{load_whole, terrarium};
use crate::{
    rig::{self, Rig, log, looking, mean_and_worst, outside_data, pixels},
    terrain::levels::server,
};

const SIDE: u32 = 1024;
/// The corners of tile 10/856/443, in Web Mercator's metres.
const CORNERS: &str = "13462700.917811524 2700367.3352587074 13501836.676293533 2661231.576776697";

fn surface(at: UVec2) -> f32 {
    let Vec2 { x, y } = at.as_vec2();
    900.0 + 400.0 * (x / 130.0).sin() * (y / 95.0).cos() + 9.0 * (x / 3.0 + y / 5.0).sin() + 0.2 * y
}

#[track_caller]
fn run(folder: &Path, line: &str) -> String {
    let output = Command::new("sh").args(["-ec", line]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A folder with the surface as `whole.tif`, in strips.
fn workshop() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let heights: Vec<_> = pixels(UVec2::splat(SIDE)).map(surface).collect();
    fs::write(folder.path().join("seed.bil"), bytemuck::cast_slice(&heights)).unwrap();
    fs::write(
        folder.path().join("seed.hdr"),
        format!("NROWS {SIDE}\nNCOLS {SIDE}\nNBITS 32\nPIXELTYPE FLOAT\nBYTEORDER I\n"),
    )
    .unwrap();
    run(folder.path(), &format!("gdal_translate -q -a_srs EPSG:3857 -a_ullr {CORNERS} seed.bil whole.tif"));
    folder
}

/// Zooms 10 to 12, each averaged by GDAL from the whole.
fn write_pyramid(folder: &Path, name: &str, webp: bool) {
    for (zoom, tiles) in [(10, 1), (11, 2), (12, 4)] {
        run(
            folder,
            &format!("gdal_translate -q -of ENVI -r average -outsize {0} {0} whole.tif level.raw", 256 * tiles),
        );
        let heights: Vec<f32> = bytemuck::pod_collect_to_vec(&fs::read(folder.join("level.raw")).unwrap());
        for tile in pixels(UVec2::splat(tiles)) {
            let height = |at: UVec2| heights[((256 * tile.y + at.y) * 256 * tiles + 256 * tile.x + at.x) as usize];
            let colors: Vec<_> = pixels(UVec2::splat(256)).flat_map(|at| terrarium(height(at))).collect();
            let stem = format!("{name}/{zoom}/{}/{}", 856 * tiles + tile.x, 443 * tiles + tile.y);
            let file = folder.join(&stem).with_extension("png");
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            image::save_buffer(&file, &colors, 256, 256, image::ColorType::Rgb8).unwrap();
            if webp {
                run(
                    folder,
                    &format!("gdal_translate -q -of WEBP -co LOSSLESS=TRUE {stem}.png {stem}.webp; rm {stem}.png"),
                );
            }
        }
    }
}

fn settings(encoding: RgbEncoding) -> HeightmapSettings {
    let mut settings = HeightmapSettings::default();
    settings.encoding = Some(encoding);
    settings
}

#[test]
#[ignore = "needs GDAL"]
fn a_file_a_cog_a_pyramid_and_sheets_give_the_same_heights_and_places() {
    let _turn = rig::with_others();
    let folder = workshop();
    let folder = folder.path();
    run(
        folder,
        "gdal_translate -q -of COG -co BLOCKSIZE=128 -co COMPRESS=DEFLATE -co PREDICTOR=YES whole.tif cog.tif
        gdal_translate -q -of COG -co BLOCKSIZE=256 -co BIGTIFF=YES -co COMPRESS=ZSTD whole.tif big.tif
        gdal_translate -q -co TILED=YES -co BLOCKXSIZE=80 -co BLOCKYSIZE=48 whole.tif odd.tif; gdaladdo -q -ro odd.tif 4
        mkdir sheets export
        gdal_translate -q -srcwin 0 0 700 300 whole.tif sheets/a.tif
        gdal_translate -q -srcwin 690 0 334 300 -mo AREA_OR_POINT=Point whole.tif sheets/b.tif
        gdal_translate -q -srcwin 0 300 1024 724 -of COG whole.tif sheets/c.tif
        for x in 0 1; do for y in 0 1; do
            gdal_translate -q -ot UInt16 -scale 0 2000 0 65535 -srcwin $((512*x)) $((512*y)) 512 512 whole.tif export/hill_x${x}_y$y.png
        done; done",
    );
    write_pyramid(folder, "png", false);
    write_pyramid(folder, "webp", true);
    // GDAL's own answer for the middle of column 300 and row 700.
    let answer = run(folder, "echo 300.5 700.5 | gdaltransform -t_srs EPSG:4326 -output_xy whole.tif");
    let [longitude, latitude] = crate::common::numbers(answer.trim(), &[' ']).unwrap();

    let whole = Heightmap::open(folder.join("whole.tif"), &default()).unwrap();
    let of_tiles = settings(RgbEncoding::Terrarium);
    let mut of_export = HeightmapSettings::default();
    of_export.height_range = Some([0.0, 2000.0]);
    of_export.cell_size = Some(whole.cell_size().into());
    let exact = ["cog.tif", "big.tif", "odd.tif", "sheets"].map(|name| (name, &of_tiles, 0.0));
    for (name, settings, step) in
        exact.into_iter().chain([("png", &of_tiles, 0.004), ("webp", &of_tiles, 0.004), ("export", &of_export, 0.031)])
    {
        let mut rig = server();
        let map = TileMap::open(folder.join(name), settings).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(map.layout().levels >= 2, "{name}");
        let (terrain, grid) = load_whole(&mut rig, map);
        assert!(
            grid.size == whole.size() && grid.cell_size.abs_diff_eq(whole.cell_size(), 1e-4),
            "{name}: {}",
            grid.cell_size
        );
        let (_, worst) =
            mean_and_worst(pixels(grid.size).zip(&grid.heights).map(|(at, height)| (height - surface(at)).abs()));
        assert!(worst <= step * 0.51, "{name} is off by {worst}");

        let Some(places) = rig.query(|query| query.places(terrain)).filter(|_| name != "export") else { continue };
        let point = grid.corner + vec2(300.0, 700.0) * grid.cell_size;
        let found = places.lat_lon_at(point).unwrap();
        assert!(found.distance(LatLon::new(latitude, longitude)) < 0.05, "{name}: {found:?}");
        assert!(places.world_of(found).unwrap().distance(point) < 0.01);
    }
}

#[test]
#[ignore = "needs GDAL"]
fn coarse_levels_lie_where_the_fine_ones_do() {
    let _turn = rig::with_others();
    let folder = workshop();
    run(
        folder.path(),
        "gdal_translate -q -of COG -co BLOCKSIZE=128 -co RESAMPLING=AVERAGE -srcwin 0 0 1001 777 whole.tif cog.tif",
    );
    let mut rig = server();
    let terrain = rig.spawn(Terrain::from_tiles(TileMap::open(folder.path().join("cog.tif"), &default()).unwrap()));
    rig.settle();
    let grid = rig.query(|query| query.height_grid(terrain, Rect::new(-1e9, -1e9, 1e9, 1e9))).unwrap();
    let hit = rig.query(|query| query.ground(Vec2::ZERO)).unwrap();
    assert!(!hit.is_final && hit.resolution == 8.0 * grid.cell_size.max_element());
    let (mean, _) =
        mean_and_worst(pixels(grid.size).zip(&grid.heights).map(|(at, height)| (height - surface(at)).abs()));
    assert!(mean < 6.0, "{mean}");
}

#[test]
#[ignore = "needs GDAL"]
fn places_agree_with_gdal_in_every_kind_of_coordinates_and_distances_are_true() {
    let _turn = rig::with_others();
    let folder = workshop();
    for system in ["4326", "3395", "4087", "32651"] {
        run(folder.path(), &format!("gdalwarp -q -overwrite -t_srs EPSG:{system} -ts 60 50 whole.tif map.tif"));
        let answer = |target: &str| {
            let line =
                run(folder.path(), &format!("echo 10.5 40.5 | gdaltransform -t_srs EPSG:{target} -output_xy map.tif"));
            DVec2::from(crate::common::numbers::<f64, 2>(line.trim(), &[' ']).unwrap())
        };
        let mut rig = server();
        let map = Heightmap::open(folder.path().join("map.tif"), &default()).unwrap();
        let place = Transform::from_xyz(500.0, 0.0, -70.0).with_rotation(Quat::from_rotation_y(1.0));
        let local = (vec2(10.0, 40.0) - vec2(29.5, 24.5)) * map.cell_size();
        let point = place.transform_point(vec3(local.x, 0.0, local.y)).xz();
        let handle = rig.add(map);
        let terrain = rig.spawn((Terrain::from_heightmap(handle), place));
        rig.frames(1);
        let places = rig.query(|query| query.places(terrain)).unwrap();
        assert!(places.world_of_coordinates(answer(system)).distance(point) < 0.05, "{system}");
        let Some(found) = places.lat_lon_at(point) else {
            assert_eq!(system, "32651");
            continue;
        };
        assert!(found.distance(LatLon::new(answer("4326").y, answer("4326").x)) < 0.05, "{system}: {found:?}");
        let across = found.distance(places.lat_lon_at(place.translation.xz()).unwrap());
        assert!((across as f32 / local.length() - 1.0).abs() < 1e-3, "{system}");
    }
    // Vincenty's own example, from Flinders Peak to Buninyong.
    let known = LatLon::new(-37.951_033_417, 144.424_867_889).distance(LatLon::new(-37.652_821_139, 143.926_495_528));
    assert!((known - 54_972.271).abs() < 2.0, "{known}");
}

#[test]
fn srtm_sheets_share_their_edges_and_leave_sea_where_one_is_absent() {
    let folder = tempfile::tempdir().unwrap();
    let height = |at: UVec2| (at.x % 1000 + 2 * (at.y % 700)) as i16 + 1;
    for (name, corner) in
        [("N01W001.hgt", uvec2(0, 0)), ("N01E000.hgt", uvec2(1200, 0)), ("N00W001.hgt", uvec2(0, 1200))]
    {
        let bytes: Vec<_> = pixels(UVec2::splat(1201)).flat_map(|at| height(corner + at).to_be_bytes()).collect();
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut rig = server();
    let (terrain, grid) = load_whole(&mut rig, TileMap::open(folder.path(), &default()).unwrap());
    let expected = pixels(UVec2::splat(2401)).map(|at| if at.min_element() > 1200 { 0.0 } else { height(at).into() });
    assert!(grid.heights.iter().copied().eq(expected));
    let middle = rig.query(|query| query.places(terrain)).unwrap().lat_lon_at(Vec2::ZERO).unwrap();
    assert!(middle.distance(LatLon::new(1.0, 0.0)) < 0.01);
}

#[test]
#[ignore = "needs GDAL"]
fn what_cannot_be_streamed_is_refused_by_name_and_a_damaged_tile_is_named_once() {
    let _turn = rig::alone();
    let folder = workshop();
    let folder = folder.path();
    run(
        folder,
        "mkdir cells systems nameless empty
        gdal_translate -q -srcwin 0 0 64 64 whole.tif cells/a.tif; cp cells/a.tif systems/a.tif
        gdal_translate -q -srcwin 64 0 64 64 -outsize 32 32 whole.tif cells/b.tif
        gdal_translate -q -srcwin 64 0 64 64 -a_srs EPSG:32651 whole.tif systems/b.tif
        head -c 128 seed.bil >nameless/a.r16; cp nameless/a.r16 nameless/b.r16
        gdal_create -q -outsize 20000 20000 -ot Int16 -co SPARSE_OK=TRUE huge.tif",
    );
    write_pyramid(folder, "tiles", false);
    let refusals: [(_, &[_]); 6] = [
        ("cells", &["a.tif and b.tif", "cell sizes"]),
        ("systems", &["a.tif and b.tif", "projections"]),
        ("nameless", &["a.r16", "name_x0_y0"]),
        ("empty", &["no heightmaps"]),
        ("huge.tif", &["20000 x 20000", "gdal_translate -of COG"]),
        ("tiles", &["`encoding`"]),
    ];
    for (name, words) in refusals {
        let error = TileMap::open(folder.join(name), &default()).unwrap_err().to_string();
        assert!(words.iter().all(|word| error.contains(word)), "{error}");
    }
    assert!(
        Heightmap::open(folder.join("huge.tif"), &default())
            .unwrap_err()
            .to_string()
            .contains("gdal_translate -of COG")
    );

    run(folder, "truncate -s 900 tiles/11/1712/886.png; rm tiles/12/3427/1775.png");
    let mut rig = server();
    log::take();
    let (terrain, grid) =
        load_whole(&mut rig, TileMap::open(folder.join("tiles"), &settings(RgbEncoding::Terrarium)).unwrap());
    log::expect_one(&["11/1712/886.png", "damaged"]);
    for (at, height) in pixels(grid.size).zip(&grid.heights) {
        let error = (height - surface(at)).abs();
        assert!(error < if at.min_element() >= 768 { 6.0 } else { 0.003 }, "{error} at {at}");
    }
    let hit = rig.query(|query| query.ground(grid.corner + 900.0 * grid.cell_size)).unwrap();
    assert!(hit.terrain == terrain && hit.is_final && hit.resolution == 2.0 * grid.cell_size.max_element());
}

/// Walks a camera in from afar, and checks the drawn mesh at every stage of the streaming.
fn assert_no_crack_opens(rig: &mut Rig, map: TileMap) -> Entity {
    let terrain =
        rig.spawn((Terrain::from_tiles(map.with_max_requests(1)), TerrainDetail::default().with_budget_mib(24)));
    let camera = rig.blind_camera(uvec2(320, 180), looking(vec3(0.0, 9e4, 9e4), Vec3::ZERO));
    rig.skip_easing();
    rig.settle();
    assert!(!rig.query(|query| query.ground(Vec2::ZERO)).unwrap().is_final);
    rig.insert(camera, looking(vec3(-9000.0, 3600.0, -8000.0), Vec3::ZERO));
    let mut stages = 0;
    let mut bytes = 0;
    rig.until(|rig| {
        if std::mem::replace(&mut bytes, rig.status(terrain).map_bytes) != bytes {
            rig.terrain_triangles(terrain).assert_watertight();
            stages += 1;
        }
        rig.is_settled()
    });
    rig.terrain_triangles(terrain).assert_watertight();
    assert!(stages > 5 && rig.query(|query| query.ground(vec2(-9000.0, -8000.0))).unwrap().is_final);
    terrain
}

#[test]
#[ignore = "needs GDAL"]
fn a_pyramid_of_averages_is_drawn_with_no_crack_and_its_imagery_lies_on_it() {
    let mut rig = Rig::new();
    let folder = workshop();
    write_pyramid(folder.path(), "tiles", false);
    let map = TileMap::open(folder.path().join("tiles"), &settings(RgbEncoding::Terrarium)).unwrap();
    let terrain = assert_no_crack_opens(&mut rig, map);

    // The heights' own tiles serve as pictures, since each pixel's colour is known.
    let address = folder.path().join("tiles/{z}/{x}/{y}.png");
    rig.insert(terrain, TerrainImagery::new(address.to_str().unwrap(), 12));
    rig.settle();
    let picture = rig.get::<TerrainLayers>(terrain).color_map.clone().unwrap();
    let picture = rig.asset(&picture).clone();
    assert_eq!(picture.size(), UVec2::splat(SIDE - 1));
    // So each texel lies among four pixels.
    let error = |at: UVec2| {
        let texel = picture.pixel_bytes(at.extend(0)).unwrap();
        let around: f32 = pixels(UVec2::splat(2)).map(|corner| surface(at + corner) / 4.0).sum();
        (f32::from(texel[0]) * 256.0 + f32::from(texel[1]) + 0.5 - 32768.0 - around).abs()
    };
    let mut errors: Vec<_> = pixels(picture.size()).step_by(97).map(error).collect();
    errors.sort_by(f32::total_cmp);
    assert!(errors[errors.len() * 9 / 10] < 0.8, "{}", errors[errors.len() * 9 / 10]);
    rig.world().entity_mut(terrain).remove::<TerrainImagery>();
    rig.frames(1);
    assert_eq!(rig.get::<TerrainLayers>(terrain).color_map, None);
}

#[test]
#[ignore = "reads outside data"]
fn yushan_has_its_published_figures_and_no_crack() {
    let map = || TileMap::open(outside_data("yushan_tiles"), &settings(RgbEncoding::Mapbox)).unwrap();
    let mut rig = server();
    let (terrain, grid) = load_whole(&mut rig, map());
    let at = |row: usize, column: usize| grid.heights[row * 1024 + column].round();
    // The published 35.06 m is on a sphere. These are on the WGS 84 ellipsoid, where a pixel is not quite square.
    assert_eq!(grid.size, UVec2::splat(1024));
    assert!(grid.cell_size.abs_diff_eq(Vec2::splat(35.06), 0.005 * 35.06), "{}", grid.cell_size);
    assert_eq!(
        [at(298, 57), at(0, 0), at(0, 1023), at(1023, 0), at(1023, 1023)],
        [3947.0, 1569.0, 1378.0, 3033.0, 238.0]
    );
    let range =
        grid.heights.iter().fold((f32::MAX, f32::MIN), |(low, high), &height| (low.min(height), high.max(height)));
    assert_eq!((range.0.round(), range.1.round()), (110.0, 3947.0));
    let summit =
        rig.query(|query| query.places(terrain)).unwrap().lat_lon_at(grid.corner + vec2(57.0, 298.0) * grid.cell_size);
    assert!(summit.unwrap().distance(LatLon::new(23.47, 120.9573)) < 60.0, "{summit:?}");
    assert_no_crack_opens(&mut Rig::new(), map());
}
