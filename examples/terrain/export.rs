//! Writes the heights or a mesh to a file, with no window or GPU.

use std::path::Path;

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use bevy_relief::{
    prelude::*,
    terrain::{TerrainModelSettings, TerrainSnapshot},
};

use crate::{Arguments, common::fail, map::Map};

pub fn run(arguments: &Arguments, map: Option<Map>, path: &Path) -> AppExit {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, AssetPlugin::default(), TerrainPlugin::default()));
    let terrain = match map {
        Some(map) => map.terrain(arguments, &mut app.world_mut().resource_mut()),
        None => arguments.landscape(),
    };
    let mut ground = ground_of(&mut app, terrain.clone());
    if arguments.erode {
        let eroded = arguments.erosion(&terrain).bake(&ground, |_| true).unwrap_or_else(|error| fail(error));
        let map = app.world_mut().add_asset(eroded.heightmap);
        ground = ground_of(&mut app, Terrain::from_heightmap(map));
    }
    let rect = arguments.area.map(|[x0, z0, x1, z1]| Rect::new(x0, z0, x1, z1)).or(ground.bounds()).unwrap_or_default();
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("glb")) {
        let settings = TerrainModelSettings::default().with_max_error(arguments.max_error);
        let model = ground.model(rect, settings).unwrap_or_else(|error| fail(error));
        model.save_glb(path).unwrap_or_else(|error| fail(error));
        let (triangles, map) =
            (model.mesh().indices().map_or(0, |indices| indices.len() / 3), model.normal_map().size());
        println!("{triangles} triangles, and a normal map of {} x {}", map.x, map.y);
    } else {
        ground.export_png(rect, path).unwrap_or_else(|error| fail(error));
    }
    println!("Saved {}", path.display());
    AppExit::Success
}

fn ground_of(app: &mut App, terrain: Terrain) -> TerrainSnapshot {
    let terrain = app.world_mut().spawn(terrain).id();
    app.update();
    app.world().get::<TerrainStatus>(terrain).and_then(TerrainStatus::error).inspect(|error| fail(error));
    let snapshot = app.world_mut().run_system_once(move |query: TerrainQuery| query.snapshot(terrain));
    snapshot.ok().flatten().unwrap_or_else(|| fail("the terrain has no heights"))
}
