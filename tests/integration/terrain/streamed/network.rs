//! Tiles from a server on this machine that is slow, hangs up, and answers 404 and 500.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Cursor, ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use bevy::{
    asset::io::{AssetReader, AssetReaderError, AssetSourceBuilder, PathStream, VecReader},
    prelude::*,
    tasks::futures_lite::future::yield_now,
};
use bevy_relief::{
    prelude::*,
    terrain::{LatLon, RgbEncoding, TerrainArea, TileMap, TilePyramid},
};

use super::terrarium;
use crate::{
    common::headless,
    rig::{self, FRAME, Rig, log},
};

/// What the server has seen.
#[derive(Default)]
struct Visits {
    /// The app's frame at each request for a path.
    frames: HashMap<String, Vec<u32>>,
    frame: u32,
    /// Counted by the client.
    open: u32,
    most_open: u32,
    abandoned: u32,
    /// While it is set, no tile of zoom 3 is answered.
    is_stalling: bool,
}

type Shared = Arc<Mutex<Visits>>;

/// A tile's height is 100 times its zoom.
fn answer(mut client: TcpStream, visits: Shared) -> Option<()> {
    let lines: Vec<_> =
        BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = lines.first()?.split(' ').nth(1)?.to_string();
    let tries = {
        let Visits { frames, frame, .. } = &mut *visits.lock().unwrap();
        frames.entry(path.clone()).or_default().push(*frame);
        frames[&path].len()
    };
    let zoom: u8 = path[1..2].parse().ok()?;
    std::thread::sleep(Duration::from_millis(15));
    while zoom == 3 && visits.lock().unwrap().is_stalling {
        std::thread::sleep(Duration::from_millis(5));
    }
    let status = match path.as_str() {
        "/2/0/0.png?key=7" => 404,
        "/2/3/3.png?key=7" if tries <= 4 => 500,
        "/1/0/1.png?key=7" if tries <= 2 => return None,
        _ if path.starts_with("/3/0/") || path.starts_with("/3/1/") => 404,
        _ => 200,
    };
    let mut body = Cursor::new(Vec::new());
    let colors = terrarium(100.0 * f32::from(zoom)).repeat(32 * 32);
    image::write_buffer_with_format(&mut body, &colors, 32, 32, image::ColorType::Rgb8, image::ImageFormat::Png)
        .ok()?;
    client.write_all(&[format!("HTTP/1.0 {status} \r\n\r\n").as_bytes(), body.get_ref()].concat()).ok()
}

/// Stands in for Bevy's own web reader, which gives the same errors but is behind a feature.
struct Client(Shared);

/// Counts a request for as long as its future lives.
struct Open<'a>(&'a Shared, bool);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let mut visits = self.0.lock().unwrap();
        visits.open -= 1;
        visits.abandoned += u32::from(!self.1);
    }
}

impl AssetReader for Client {
    async fn read<'a>(&'a self, path: &'a Path) -> Result<VecReader, AssetReaderError> {
        let mut open = Open(&self.0, false);
        {
            let mut visits = self.0.lock().unwrap();
            visits.open += 1;
            visits.most_open = visits.most_open.max(visits.open);
        }
        let (host, rest) = path.to_str().unwrap().split_once('/').unwrap();
        let mut server = TcpStream::connect(host)?;
        server.write_all(format!("GET /{rest} HTTP/1.0\r\n\r\n").as_bytes())?;
        server.set_read_timeout(Some(Duration::from_millis(1)))?;
        let mut reply = Vec::new();
        while server.read_to_end(&mut reply).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            yield_now().await;
        }
        open.1 = true;
        match reply.get(9..12) {
            Some(b"200") => Ok(VecReader::new(reply.split_off(17))),
            Some(b"404") => Err(AssetReaderError::NotFound(path.into())),
            Some(_) => Err(AssetReaderError::HttpError(500)),
            None => Err(std::io::Error::from(ErrorKind::ConnectionReset).into()),
        }
    }

    async fn read_meta<'a>(&'a self, path: &'a Path) -> Result<VecReader, AssetReaderError> {
        self.read(&path.with_added_extension("meta")).await
    }

    async fn read_directory<'a>(&'a self, path: &'a Path) -> Result<Box<PathStream>, AssetReaderError> {
        Err(AssetReaderError::NotFound(path.into()))
    }

    async fn is_directory<'a>(&'a self, _: &'a Path) -> Result<bool, AssetReaderError> {
        Ok(false)
    }
}

#[test]
fn missing_tiles_fall_back_failed_ones_are_retried_ever_later_and_requests_are_bounded_and_dropped() {
    let _turn = rig::alone();
    let visits = Shared::default();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/{{z}}/{{x}}/{{y}}.png?key=7", listener.local_addr().unwrap());
    let served = visits.clone();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let visits = served.clone();
            std::thread::spawn(move || answer(client, visits));
        }
    });
    let counted = visits.clone();
    let web = move |app: &mut App| {
        let counted = counted.clone();
        app.register_asset_source("http", AssetSourceBuilder::new(move || Box::new(Client(counted.clone()))));
    };
    let mut rig = Rig::server((web, headless::assets(), TerrainPlugin::default()));
    let world = [LatLon::new(-85.0, -180.0), LatLon::new(85.0, 180.0)];
    let pyramid = TilePyramid::new(address, RgbEncoding::Terrarium, world, 0..=3).with_tile_side(32);
    let map = TileMap::from_pyramid(rig.world().resource(), pyramid).unwrap().with_max_requests(3);
    let terrain = rig.spawn(Terrain::from_tiles(map).with_size(Vec2::splat(255.0)));
    let until = |rig: &mut Rig, done: &dyn Fn(&mut Rig) -> bool| {
        rig.until(|rig| {
            visits.lock().unwrap().frame += 1;
            std::thread::sleep(Duration::from_millis(3));
            done(rig)
        });
    };

    visits.lock().unwrap().is_stalling = true;
    let area = rig.spawn((TerrainArea::new(20.0), Transform::from_xyz(64.0, 0.0, -64.0)));
    until(&mut rig, &|_| {
        let visits = visits.lock().unwrap();
        visits.open == 3 && visits.frames.keys().filter(|path| path.starts_with("/3")).count() == 3
    });
    rig.world().despawn(area);
    until(&mut rig, &|_| visits.lock().unwrap().open == 0);
    assert_eq!(visits.lock().unwrap().abandoned, 3);

    visits.lock().unwrap().is_stalling = false;
    let area = rig.spawn(TerrainArea::new(1000.0));
    until(&mut rig, &|rig| rig.get::<TerrainArea>(area).is_loaded());
    log::expect_one(&["did not come", "tried again"]);
    let hit = |rig: &mut Rig, x: f32, z: f32| {
        rig.query(|query| query.ground(vec2(x, z))).map(|hit| (hit.position.y, hit.resolution, hit.terrain))
    };
    assert_eq!(hit(&mut rig, 96.0, 96.0), Some((300.0, 1.0, terrain)));
    assert_eq!(
        hit(&mut rig, -96.0, 96.0),
        Some((200.0, 2.0, terrain)),
        "its parent's, under a tile that hung up at first"
    );
    assert_eq!(hit(&mut rig, -96.0, -96.0), Some((100.0, 4.0, terrain)), "its grandparent's");

    let visits = visits.lock().unwrap();
    let waits: Vec<_> = visits.frames["/2/3/3.png?key=7"]
        .windows(2)
        .map(|pair| (pair[1] - pair[0]) as f32 * FRAME.as_secs_f32())
        .collect();
    assert!(
        waits.len() == 4 && waits.iter().zip([0.25, 0.5, 1.0, 2.0]).all(|(wait, least)| *wait >= least),
        "{waits:?}"
    );
    assert_eq!((visits.most_open, visits.frames["/2/0/0.png?key=7"].len()), (3, 1));
    assert!(visits.frames.keys().all(|path| path.ends_with(".png?key=7")), "nothing else is asked for");
}
