//! A source of the test's own, which can hold its fine tiles back.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use avian3d::prelude::*;
use bevy::{math::DVec2, prelude::*, tasks::futures_lite::future::yield_now};
use bevy_relief::{
    prelude::*,
    scatter::{Scatter, ScatterKind},
    terrain::{Pad, TerrainArea, TileError, TileId, TileLayout, TileMap, TileSource},
    water::{Sea, WaterPlugin, WaterQuery},
};

use crate::rig::{Rig, looking};

const SIDE: u32 = 100_001;

/// Level ground with a valley along x = 0, which coarse levels miss, and a ridge along x = 40.
fn ground(x: f64) -> f32 {
    (-30.0 * (2.0 - x.abs() / 6.0).clamp(0.0, 1.0) + 20.0 * (2.0 - (x - 40.0).abs() / 6.0).clamp(0.0, 1.0)) as f32
}

struct Gated {
    layout: TileLayout,
    /// Finer levels than this wait.
    finest: Arc<AtomicU32>,
}

impl TileSource for Gated {
    async fn tile(&self, id: TileId) -> Result<Vec<f32>, TileError> {
        while id.level < self.finest.load(SeqCst) {
            std::thread::sleep(std::time::Duration::from_micros(200));
            yield_now().await;
        }
        let height = |point: DVec2| if id.level > 2 { 0.0 } else { ground(point.x - 50_000.0) };
        Ok(self.layout.points(id).map(height).collect())
    }
}

fn gated(finest: u32) -> (TileMap, Arc<AtomicU32>) {
    let layout = TileLayout::new(UVec2::splat(SIDE)).with_tile_side(64).with_levels(11);
    let finest = Arc::new(AtomicU32::new(finest));
    (TileMap::new(layout, Gated { layout, finest: finest.clone() }).unwrap(), finest)
}

#[test]
fn queries_say_how_fine_they_are_and_no_body_falls_through_ground_that_is_on_its_way() {
    let mut rig = Rig::server((TerrainPlugin::default(), PhysicsPlugins::default()));
    let (map, finest) = gated(99);
    rig.spawn(Terrain::from_tiles(map));
    let area = rig.spawn(TerrainArea::new(60.0));
    let mut ball =
        |x: f32, y: f32| rig.spawn((RigidBody::Dynamic, Collider::sphere(0.5), Transform::from_xyz(x, y, 0.0)));
    // On the valley's floor, which is under the coarse ground; and on that, where a ridge will rise.
    let balls = [(ball(0.0, -29.4), -29.5), (ball(40.0, 0.6), 20.5), (ball(-300.0, 3.0), 0.5)];
    rig.frames(100);
    assert_eq!(rig.query(|query| query.ground(Vec2::ZERO)), None);

    finest.store(4, SeqCst);
    rig.until(|rig| rig.query(|query| query.ground(Vec2::ZERO)).is_some_and(|hit| hit.resolution == 16.0));
    rig.frames(150);
    let coarse = rig.query(|query| query.ground(Vec2::ZERO)).unwrap();
    assert!(!coarse.is_final && coarse.position.y == 0.0 && !rig.get::<TerrainArea>(area).is_loaded());
    assert!((rig.get::<Position>(balls[2].0).y - 0.5).abs() < 0.1, "coarse ground holds a body up");

    finest.store(0, SeqCst);
    rig.until(|rig| rig.get::<TerrainArea>(area).is_loaded());
    let fine = rig.query(|query| query.ground(Vec2::ZERO)).unwrap();
    assert!(fine.is_final && fine.resolution == 1.0 && fine.position.y == -30.0);
    rig.frames(200);
    for (ball, height) in balls {
        assert!((rig.get::<Position>(ball).y - height).abs() < 0.1, "{:?}", rig.get::<Position>(ball));
        assert!(rig.world().get::<LockedAxes>(ball).is_none());
    }
}

#[test]
fn edits_modifiers_and_scatter_stay_as_tiles_leave_and_return_within_the_budget() {
    let mut rig = Rig::server((TerrainPlugin::default(), bevy_relief::scatter::ScatterPlugin::default()));
    let terrain =
        rig.spawn((Terrain::from_tiles(gated(0).0.with_budget_mib(1)), Scatter::new([ScatterKind::default()])));
    let area = rig.spawn(TerrainArea::new(50.0));
    let visit = |rig: &mut Rig, x: f32| {
        rig.insert(area, Transform::from_xyz(x, 0.0, 0.0));
        rig.until(|rig| {
            assert!(rig.status(terrain).map_bytes <= 1 << 20);
            rig.get::<TerrainArea>(area).is_loaded()
        });
        rig.frames(1);
    };
    visit(&mut rig, 0.0);
    rig.editor(|editor| editor.apply(terrain, &Brush::raise(vec3(0.0, 0.0, 20.0), 5.0, 3.0))).unwrap();
    rig.spawn((Pad::default(), Transform::from_xyz(30.0, 7.0, -20.0)));
    rig.frames(1);
    let state = |rig: &mut Rig| {
        let near = Rect::new(-40.0, -40.0, 40.0, 40.0);
        (rig.query(|query| query.height_grid(terrain, near)), rig.instances(near))
    };
    let before = state(&mut rig);
    assert_eq!(
        rig.query(|query| [query.height(vec2(0.0, 20.0)), query.height(vec2(30.0, -20.0))]),
        [Some(-27.0), Some(7.0)]
    );

    (1..6).for_each(|leg| visit(&mut rig, 9000.0 * leg as f32));
    assert!(!rig.query(|query| query.ground(Vec2::ZERO)).unwrap().is_final, "it has been evicted");
    visit(&mut rig, 0.0);
    assert!(before.1.len() > 20 && state(&mut rig) == before);
}

#[test]
fn water_deepens_as_its_bed_arrives() {
    let mut rig = Rig::server((TerrainPlugin::default(), WaterPlugin::default()));
    let terrain = rig.spawn(Terrain::from_tiles(gated(0).0));
    rig.spawn((Sea::default(), Transform::from_xyz(0.0, -5.0, 0.0), ChildOf(terrain)));
    rig.until(|rig| rig.query(|query| query.ground(Vec2::ZERO)).is_some());
    let depth = |rig: &mut Rig| rig.run(|water: WaterQuery| Some(water.at(Vec2::ZERO)?.depth));
    assert_eq!(depth(&mut rig), None, "the coarse ground has no valley");
    let area = rig.spawn(TerrainArea::new(20.0));
    rig.until(|rig| rig.get::<TerrainArea>(area).is_loaded());
    assert!(depth(&mut rig).is_some_and(|depth| (depth - 25.0).abs() < 0.5));
}

#[test]
fn a_tile_that_comes_late_eases_in() {
    let mut rig = Rig::new();
    let (map, finest) = gated(0);
    let terrain = rig.spawn((Terrain::from_tiles(map), TerrainDetail::default().with_budget_mib(16)));
    let camera = rig.blind_camera(uvec2(160, 90), looking(vec3(0.0, 3000.0, 1.0), Vec3::ZERO));
    rig.settle();
    assert!(rig.status(terrain).is_loaded());

    finest.store(3, SeqCst);
    rig.insert(camera, looking(vec3(0.0, 20.0, 1.0), Vec3::ZERO));
    rig.until(|rig| rig.query(|query| query.ground(vec2(-2.0, -20.0))).unwrap().resolution == 8.0);
    assert!(
        rig.status(terrain).is_loaded()
            && !rig.status(terrain).is_settled()
            && rig.status(terrain).map_tiles_missing > 0
    );
    finest.store(2, SeqCst);
    let mut heights = vec![0.0];
    rig.until(|rig| {
        heights.extend(rig.query(|query| query.height(vec2(-2.0, -20.0))));
        heights.last() == Some(&-30.0)
    });
    assert!(heights.windows(2).all(|pair| (0.0..=7.6).contains(&(pair[0] - pair[1]))), "{heights:?}");
}
