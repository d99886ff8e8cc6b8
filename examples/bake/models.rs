//! Reads a glTF file's meshes with Bevy's own loader, so that they are the ones that a game would draw.

use std::path::Path;

use bevy::{
    asset::{AssetPath, LoadState, RenderAssetUsages, UnapprovedPathMode},
    gltf::{GltfLoaderSettings, GltfPlugin},
    image::{CompressedImageFormatSupport, CompressedImageFormats},
    mesh::{MeshPlugin, PrimitiveTopology},
    prelude::*,
    world_serialization::WorldSerializationPlugin,
};
use bevy_relief::tangent::PlacedMesh;

/// The meshes of the file's scene, where it places them. An error names the file.
pub fn open(path: &Path) -> Result<Vec<PlacedMesh>, String> {
    read(path).map_err(|cause| format!("{}: {cause}", path.display()))
}

fn read(path: &Path) -> Result<Vec<PlacedMesh>, Box<dyn std::error::Error>> {
    let mut app = App::new();
    let files = AssetPlugin {
        unapproved_path_mode: UnapprovedPathMode::Allow,
        watch_for_changes_override: Some(false),
        ..default()
    };
    app.add_plugins((TaskPoolPlugin::default(), files, ImagePlugin::default(), MeshPlugin))
        .add_plugins((WorldSerializationPlugin, GltfPlugin::default()))
        .insert_resource(CompressedImageFormatSupport(CompressedImageFormats::NONE))
        .finish();

    let server = app.world().resource::<AssetServer>().clone();
    let without_textures = |settings: &mut GltfLoaderSettings| settings.load_materials = RenderAssetUsages::empty();
    let file =
        server.load_builder().with_settings(without_textures).load(AssetPath::from_path_buf(path.canonicalize()?));
    loop {
        match server.load_state(&file) {
            LoadState::Loaded => break,
            LoadState::Failed(error) => return Err(format!("it cannot be read as glTF: {}", last_cause(&error)).into()),
            _ => app.update(),
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }

    let world = app.world();
    let file: &Gltf = world.resource::<Assets<Gltf>>().get(&file).ok_or("it was not loaded")?;
    let scene = file.default_scene.as_ref().or(file.scenes.first()).ok_or("it has no scene")?;
    let scene = &world.resource::<Assets<WorldAsset>>().get(scene).ok_or("its scene was not loaded")?.world;
    let mut meshes = Vec::new();
    for (entity, mesh) in scene.try_query::<(Entity, &Mesh3d)>().ok_or("it has no mesh")?.iter(scene) {
        let lineage = std::iter::successors(Some(entity), |&child| scene.get(child).map(ChildOf::parent));
        let transforms = lineage.filter_map(|entity| scene.get::<Transform>(entity));
        let placement = transforms.fold(GlobalTransform::IDENTITY, |inner, &outer| outer * inner);
        meshes.extend(world.resource::<Assets<Mesh>>().get(mesh).map(|mesh| PlacedMesh::from((mesh, placement))));
    }
    // Loose edges and points come along with many a model.
    let has_surface = |placed: &PlacedMesh| {
        matches!(placed.mesh.primitive_topology(), PrimitiveTopology::TriangleList | PrimitiveTopology::TriangleStrip)
    };
    if meshes.iter().any(has_surface) {
        meshes.retain(has_surface);
    }
    Ok(meshes)
}

/// Bevy's message repeats the path and names the loader.
fn last_cause(error: &bevy::asset::AssetLoadError) -> String {
    match error {
        bevy::asset::AssetLoadError::AssetLoaderError(error) => error.error().to_string(),
        other => other.to_string(),
    }
    .lines()
    .next()
    .unwrap_or_default()
    .into()
}
