//! Heightmap files.

use std::io::{Cursor, Write};

use bevy::{
    asset::processor::{AssetProcessor, FileTransactionLogFactory},
    prelude::*,
};
use bevy_relief::{
    prelude::*,
    terrain::{ByteOrder, HeightmapSettings, RgbEncoding, TerrainFocus, Voids},
};
use image::{ImageBuffer, ImageFormat, Luma, Rgb};
use tiff::{
    encoder::{TiffEncoder, colortype},
    tags::Tag,
};

use crate::rig::{self, Rig, log, mean_and_worst, outside_data, pixels};

const SIZE: UVec2 = uvec2(41, 23);
const TOP: f32 = 1000.0;

/// From 0 to `TOP`, and the same under no flip or turn.
fn surface(at: UVec2) -> f32 {
    ((at.x * at.x * 3 + at.y * 211 + at.x * at.y) % 4001) as f32 / 4.0
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut stream = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    stream.write_all(bytes).unwrap();
    stream.finish().unwrap()
}

fn png(image: impl Into<image::DynamicImage>) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

fn geotiff<C: colortype::ColorType>(no_data: &str, sample: impl Fn(UVec2) -> C::Inner) -> Vec<u8>
where
    [C::Inner]: tiff::encoder::TiffValue,
{
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut image = encoder.new_image::<C>(SIZE.x, SIZE.y).unwrap();
    image.encoder().write_tag(Tag::ModelPixelScaleTag, &[30.0, 20.0, 0.0][..]).unwrap();
    image.encoder().write_tag(Tag::GdalNodata, no_data).unwrap();
    image.write_data(&pixels(SIZE).map(sample).collect::<Vec<_>>()).unwrap();
    file.into_inner()
}

fn exr(names: &[&str], samples: exr::image::FlatSamples) -> Vec<u8> {
    use exr::prelude::*;
    let mut file = Cursor::new(Vec::new());
    let channels = AnyChannels::sort(names.iter().map(|&name| AnyChannel::new(name, samples.clone())).collect());
    Image::from_channels((SIZE.x as usize, SIZE.y as usize), channels).write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

fn zipped(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    archive.write_all(bytes).unwrap();
    archive.finish().unwrap().into_inner()
}

/// As Windows saves it where the decimal mark is a comma.
fn ascii_grid() -> Vec<u8> {
    let header = "\u{feff}NCOLS 41\r\nNROWS  23\r\nXLLCENTER 0\r\nYLLCENTER 0\r\nCELLSIZE\t2,5\r\n";
    let heights = pixels(SIZE).map(|at| format!("{}{}", surface(at), if at.x == SIZE.x - 1 { "\r\n" } else { " " }));
    (header.to_owned() + &heights.collect::<String>().replace('.', ",")).into()
}

fn settings(change: impl FnOnce(&mut HeightmapSettings)) -> HeightmapSettings {
    let mut settings = HeightmapSettings::default();
    change(&mut settings);
    settings
}

/// The surface in every format: a name, the contents, the settings it needs, and its precision.
pub fn every_format() -> Vec<(&'static str, Vec<u8>, HeightmapSettings, f32)> {
    let sixteen = |at| (surface(at) / TOP * 65535.0).round() as u16;
    let eight = |at| (surface(at) / TOP * 255.0).round() as u8;
    let ranged = || settings(|settings| settings.height_range = Some([0.0, TOP]));
    let raw = |order| {
        settings(|settings| {
            (settings.height_range, settings.raw_size, settings.byte_order) =
                (Some([0.0, TOP]), Some(SIZE.into()), order)
        })
    };
    let packed = |pack: fn(f32) -> f32| {
        png(ImageBuffer::from_fn(SIZE.x, SIZE.y, |x, y| {
            Rgb(*(pack(surface(uvec2(x, y))).round() as u32).to_be_bytes().last_chunk().unwrap())
        }))
    };
    let encoded = |encoding| settings(|settings| settings.encoding = Some(encoding));
    let hgt: Vec<_> = pixels(UVec2::splat(1201)).flat_map(|at| (surface(at).round() as i16).to_be_bytes()).collect();
    let mut webp = Vec::new();
    let mapbox = image::load_from_memory(&packed(|height| (height + 10000.0) * 10.0)).unwrap().into_rgb8();
    image_webp::WebPEncoder::new(&mut webp).encode(&mapbox, SIZE.x, SIZE.y, image_webp::ColorType::Rgb8).unwrap();
    vec![
        ("grey16.png", png(ImageBuffer::from_fn(SIZE.x, SIZE.y, |x, y| Luma([sixteen(uvec2(x, y))]))), ranged(), 0.01),
        ("grey8.PNG", png(ImageBuffer::from_fn(SIZE.x, SIZE.y, |x, y| Luma([eight(uvec2(x, y))]))), ranged(), 2.0),
        ("equal.png", png(ImageBuffer::from_fn(SIZE.x, SIZE.y, |x, y| Rgb([sixteen(uvec2(x, y)); 3]))), ranged(), 0.01),
        ("terrarium.png", packed(|height| (height + 32768.0) * 256.0), encoded(RgbEncoding::Terrarium), 0.004),
        ("mapbox.png", packed(|height| (height + 10000.0) * 10.0), encoded(RgbEncoding::Mapbox), 0.051),
        ("little.R16", pixels(SIZE).flat_map(|at| sixteen(at).to_le_bytes()).collect(), raw(ByteOrder::Little), 0.01),
        ("big.raw", pixels(SIZE).flat_map(|at| sixteen(at).to_be_bytes()).collect(), raw(ByteOrder::Big), 0.01),
        ("square.r32", pixels(UVec2::splat(41)).flat_map(|at| surface(at).to_le_bytes()).collect(), default(), 0.0),
        ("signed.tif", geotiff::<colortype::GrayI16>("-32768", |at| surface(at).round() as i16), default(), 0.5),
        ("unsigned.TIFF", geotiff::<colortype::Gray16>("65535", |at| surface(at).round() as u16), default(), 0.5),
        ("float.tif", geotiff::<colortype::Gray32Float>("nan", surface), default(), 0.0),
        ("float.exr", exr(&["Y"], exr::image::FlatSamples::F32(pixels(SIZE).map(surface).collect())), default(), 0.0),
        (
            "half.EXR",
            exr(
                &["Image.R", "Image.G", "Image.B"],
                exr::image::FlatSamples::F16(pixels(SIZE).map(surface).map(half::f16::from_f32).collect()),
            ),
            default(),
            0.25,
        ),
        ("s33e151.HGT.gz", gzip(&hgt), default(), 0.5),
        ("N44W072.SRTMGL3.hgt.zip", zipped("N44W072.hgt", &hgt), default(), 0.5),
        ("grid.asc", ascii_grid(), default(), 0.0),
        ("tile.webp", webp, encoded(RgbEncoding::Mapbox), 0.051),
        ("N44W072.Hgt", hgt, default(), 0.5),
    ]
}

#[test]
fn one_surface_loads_the_same_from_every_format() {
    let turn = rig::alone();
    let mut rig = Rig::build(default(), TerrainPlugin::default()).holding(turn);
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes, wanted, precision) in every_format() {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        let server = rig.world().resource::<AssetServer>().clone();
        let handle: Handle<Heightmap> = match wanted == default() {
            true => server.load(path),
            false => server
                .load_builder()
                .with_settings(move |settings: &mut HeightmapSettings| *settings = wanted.clone())
                .load(path),
        };
        rig.until(|_| !server.load_state(&handle).is_loading());
        let map =
            rig.world().resource::<Assets<Heightmap>>().get(&handle).unwrap_or_else(|| panic!("{:?}", log::take()));
        let worst = mean_and_worst(pixels(SIZE).map(|at| (map.height(at).unwrap() - surface(at)).abs())).1;
        assert!(worst <= precision, "{name}: {worst}");
        assert!(!name.to_lowercase().contains(".tif") || map.cell_size() == vec2(30.0, 20.0));
    }
    log::expect_one(&["grey8.PNG", "terraces"]);

    // The game's own PNG files still load as images.
    let untyped = rig.world().resource::<AssetServer>().load_builder().load_untyped(folder.path().join("equal.png"));
    rig.until(|rig| rig.world().resource::<Assets<bevy::asset::LoadedUntypedAsset>>().contains(&untyped));
    assert_eq!(rig.asset(&untyped).handle.type_id(), std::any::TypeId::of::<Image>());
}

#[test]
fn every_format_loads_through_the_asset_processor() {
    let _turn = rig::with_others();
    let folder = tempfile::tempdir().unwrap();
    let [source, processed] = ["assets", "processed"].map(|name| folder.path().join(name));
    std::fs::create_dir(&source).unwrap();
    let mut files = every_format();
    files.retain(|(name, ..)| {
        ["grey16.png", "mapbox.png", "square.r32", "float.tif", "half.EXR", "grid.asc"].contains(name)
            || name.ends_with("zip")
    });
    files.iter().for_each(|(name, bytes, ..)| std::fs::write(source.join(name), bytes).unwrap());
    // No loader of Bevy's claims these, which are read with the maps.
    std::fs::write(source.join("grid.prj"), "PROJCS[]").unwrap();
    std::fs::write(source.join("float.tif.aux.xml"), "<PAMDataset/>").unwrap();
    // The manual's own example.
    let meta = include_str!("../../../docs/formats.md").split("```ron").nth(1).unwrap().split("```").next().unwrap();
    std::fs::write(source.join("mapbox.png.meta"), meta).unwrap();

    let assets = AssetPlugin {
        mode: AssetMode::Processed,
        file_path: source.to_str().unwrap().into(),
        processed_file_path: processed.to_str().unwrap().into(),
        use_asset_processor_override: Some(true),
        watch_for_changes_override: Some(false),
        ..default()
    };
    let mut app = App::new();
    app.add_plugins((Rig::bevy(default()).set(assets), TerrainPlugin::default()));
    app.world()
        .resource::<AssetProcessor>()
        .data()
        .set_log_factory(Box::new(FileTransactionLogFactory { file_path: folder.path().join("log") }))
        .unwrap();
    let mut rig = Rig::start(app);
    for (name, _, _, precision) in files {
        let map = rig.load::<Heightmap>(name);
        let terrain = rig.spawn(Terrain::from_heightmap(map.clone()));
        rig.until(|rig| rig.status(terrain).is_loaded() || rig.status(terrain).error().is_some());
        assert_eq!(rig.status(terrain).error(), None, "{name}");
        // With no settings, a grey picture rises to an eighth of its side.
        let scale = if name == "grey16.png" { 5.0 / TOP } else { 1.0 };
        assert!(
            (rig.asset(&map).height(uvec2(7, 9)).unwrap() - scale * surface(uvec2(7, 9))).abs() <= precision,
            "{name}"
        );
        rig.world().despawn(terrain);
    }
}

#[test]
fn an_exr_that_dips_just_below_zero_keeps_its_relief() {
    let ranged = settings(|settings| settings.height_range = Some([0.0, 100.0]));
    let values = pixels(SIZE).map(|at| if at == UVec2::ZERO { -1e-4 } else { 0.5 }).collect();
    let map = Heightmap::from_bytes("dip.exr", &exr(&["Y"], exr::image::FlatSamples::F32(values)), &ranged).unwrap();
    assert_eq!(map.height(UVec2::ONE), Some(50.0));
}

#[test]
fn a_changed_file_reloads_with_north_toward_minus_z() {
    let mut rig = Rig::new();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("map.r32");
    let write = |heights: [f32; 4]| std::fs::write(&path, heights.map(f32::to_le_bytes).concat()).unwrap();
    write([1.0, 2.0, 3.0, 4.0]);
    let terrain = Terrain::from_heightmap(rig.load(&path));
    let terrain = rig.spawn(terrain);
    rig.settle();
    assert_eq!(rig.query(|terrain| terrain.height(vec2(0.5, -0.5))), Some(2.0));
    write([1.0, 9.0, 3.0, 4.0]);
    rig.world().resource::<AssetServer>().reload(path);
    rig.until(|rig| rig.terrain_triangles(terrain).in_world().flatten().any(|corner| corner == vec3(0.5, 9.0, -0.5)));
}

#[test]
fn voids_are_filled_or_left_as_holes_and_never_spike() {
    let is_void = |at: UVec2| at.as_vec2().distance(vec2(20.0, 11.0)) < 4.0;
    let plane = |at: UVec2| 500.0 + at.x as f32;
    for (text, void) in [("nan", f32::NAN), ("-32768", -32768.0), ("-3.4e+38", -3.4e38)] {
        let file = geotiff::<colortype::Gray32Float>(text, |at| if is_void(at) { void } else { plane(at) });
        for voids in [Voids::Fill, Voids::Holes] {
            let map = Heightmap::from_bytes("voids.tif", &file, &settings(|settings| settings.voids = voids)).unwrap();
            assert!(pixels(SIZE).all(|at| (map.height(at).unwrap() - plane(at)).abs() < 4.0
                && map.is_hole(at) == (is_void(at) && voids == Voids::Holes)));
        }
    }
}

#[test]
fn an_ambiguous_or_oversized_file_is_refused_by_name() {
    let files = every_format();
    let mut huge = Vec::new();
    drop(png::Encoder::new(&mut huge, 16386, 16386).write_header().unwrap());
    for (name, bytes, cause) in [
        ("a.png", &files[3].1, "`encoding`"),
        ("a.r16", &files[5].1, "`raw_size`"),
        ("a.png", &huge, "16385"),
        ("a.jpg", &huge, ".png"),
    ] {
        let message = Heightmap::from_bytes(name, bytes, &default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
#[ignore = "reads outside data"]
fn real_elevation_files_give_their_known_figures() {
    let terrarium = settings(|settings| settings.encoding = Some(RgbEncoding::Terrarium));
    for (name, settings, side, figures, cell_size) in [
        ("N44W072.hgt", default(), 1201, [115.0, 1908.0, 415.0, 456.0], vec2(66.2, 92.6)),
        ("grand_canyon_terrarium.png", terrarium, 256, [715.168, 2488.953, 1796.125, 2477.832], Vec2::ONE),
        ("mongon_dem.tif", default(), 117, [238.0, 1094.0, 1067.0, 606.0], Vec2::splat(30.85)),
    ] {
        let map = Heightmap::open(outside_data(name), &settings).unwrap();
        let found = vec4(
            *map.height_range().start(),
            *map.height_range().end(),
            map.height(UVec2::ZERO).unwrap(),
            map.height(uvec2(side - 1, 0)).unwrap(),
        );
        assert!(
            map.size() == UVec2::splat(side)
                && found.abs_diff_eq(figures.into(), 1e-3)
                && map.cell_size().abs_diff_eq(cell_size, 0.1),
            "{name}: {found} {map:?}"
        );
    }
}

#[test]
#[ignore = "reads outside data"]
fn mount_washington_is_drawn_at_its_place_and_height() {
    let mut rig = Rig::new();
    let terrain = Terrain::from_heightmap(rig.load(outside_data("N44W072.hgt")));
    let terrain = rig.spawn(terrain);
    let summit = vec3((836.0 - 600.0) * 66.27, 1908.0, (875.0 - 600.0) * 92.6);
    rig.spawn((TerrainFocus::new(2000.0), Transform::from_translation(summit)));
    rig.settle();
    let highest = rig.terrain_triangles(terrain).in_world().flatten().max_by(|a, b| a.y.total_cmp(&b.y)).unwrap();
    assert!(highest.y == 1908.0 && highest.distance(summit) < 20.0, "{highest}");
}
