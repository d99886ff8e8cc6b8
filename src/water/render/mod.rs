//! Draws each body of water as a transparent surface.

mod material;
mod meshes;

use bevy::{
    asset::embedded_asset,
    camera::{
        primitives::Aabb,
        visibility::{NoAutoAabb, RenderLayers},
    },
    light::NotShadowCaster,
    prelude::*,
    render::render_resource::TextureFormat,
};

use super::{PlaceBodies, WaterClock, WaterLook, WaterQuery, WaterState, WaterSystems, body::Body};
use crate::{
    dormant::add_dormant_material,
    maps::texels::image,
    terrain::{Terrain, TerrainAtlas},
};
use material::{GpuWater, WaterMaterial};

/// The entity that draws a body. It is apart from it, since its mesh is in world space.
#[derive(Component)]
#[relationship(relationship_target = DrawnBy)]
struct SurfaceOf(Entity);

#[derive(Component)]
#[relationship_target(relationship = SurfaceOf, linked_spawn)]
struct DrawnBy(Entity);

/// What every surface can share.
#[derive(Resource)]
struct Shared {
    rings: Handle<Mesh>,
    /// An atlas with no ground in it.
    no_atlas: Handle<Image>,
}

pub(super) struct SurfacePlugin;

impl Plugin for SurfacePlugin {
    fn build(&self, app: &mut App) {
        embedded_asset!(app, "water.wgsl");
        let systems = (
            make_shared.run_if(any_with_component::<Body>.and_then(not(resource_exists::<Shared>))),
            shape_surfaces,
            dress_surfaces,
        );
        add_dormant_material::<WaterMaterial>(app);
        app.add_systems(PostUpdate, systems.chain().after_ignore_deferred(PlaceBodies).in_set(WaterSystems));
    }
}

fn make_shared(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>, mut images: ResMut<Assets<Image>>) {
    let no_atlas = images.add(image(uvec2(8, 2), TextureFormat::Rgba32Uint, vec![0; 8 * 2 * 16]));
    commands.insert_resource(Shared { rings: meshes.add(meshes::rings()), no_atlas });
}

/// A lake's samples that are wet.
#[derive(Component)]
struct Mask(Option<Handle<Image>>);

fn shape_surfaces(
    mut commands: Commands,
    bodies: Query<(Entity, &Body, Option<&DrawnBy>), Changed<Body>>,
    dried: Query<&DrawnBy, Without<Body>>,
    (mut meshes, mut images): (ResMut<Assets<Mesh>>, ResMut<Assets<Image>>),
    (shared, mut materials): (If<Res<Shared>>, ResMut<Assets<WaterMaterial>>),
) {
    for (entity, body, drawn_by) in &bodies {
        let (mesh, mask) = match body {
            Body::Sea { .. } => (shared.rings.clone(), None),
            Body::Lake(basin) => {
                let mask = image(basin.size, TextureFormat::R8Unorm, basin.mask.clone());
                (shared.rings.clone(), Some(images.add(Image { sampler: bevy::image::ImageSampler::linear(), ..mask })))
            }
            Body::River(river) => (meshes.add(meshes::ribbon(river)), None),
        };
        // From far below to far above, for the cameras that are under it.
        let Rect { min, max } = material::bounds_of(body);
        let bounds = Aabb::from_min_max(vec3(min.x, -1e5, min.y), vec3(max.x, 1e5, max.y));
        let shape = (Mesh3d(mesh), Mask(mask), bounds, NoAutoAabb);
        match drawn_by {
            Some(drawn_by) => _ = commands.entity(drawn_by.0).try_insert(shape),
            None => {
                let material = MeshMaterial3d(materials.add(WaterMaterial {
                    water: default(),
                    atlas: shared.no_atlas.clone(),
                    mask: None,
                }));
                commands.spawn((
                    Name::new("Water surface"),
                    SurfaceOf(entity),
                    shape,
                    material,
                    NotShadowCaster,
                    Pickable::IGNORE,
                ));
            }
        }
    }
    for drawn_by in &dried {
        commands.entity(drawn_by.0).try_despawn();
    }
}

fn dress_surfaces(
    mut commands: Commands,
    mut surfaces: Query<(
        Entity,
        &SurfaceOf,
        &Mask,
        &MeshMaterial3d<WaterMaterial>,
        &mut Visibility,
        Option<&RenderLayers>,
    )>,
    bodies: Query<(&Body, &WaterLook, Option<&RenderLayers>)>,
    (family, atlases): (
        Query<(Option<&ChildOf>, Option<&Visibility>), Without<SurfaceOf>>,
        Query<&TerrainAtlas, With<Terrain>>,
    ),
    (cameras, water): (Query<(&Camera, &GlobalTransform), With<Camera3d>>, WaterQuery),
    (shared, clock, state): (If<Res<Shared>>, Res<WaterClock>, Res<State<WaterState>>),
    mut materials: ResMut<Assets<WaterMaterial>>,
) {
    let eyes = cameras
        .iter()
        .filter(|(camera, _)| camera.is_active && !surfaces.is_empty())
        .map(|(_, place)| place.translation());
    let divers: Vec<_> = eyes.filter_map(|eye| Some((eye, water.around(eye)?))).collect();
    for (entity, of, mask, material, mut visibility, own_layers) in &mut surfaces {
        let Ok((body, look, layers)) = bodies.get(of.0) else { continue };
        let lineage = || std::iter::successors(Some(of.0), |&child| Some(family.get(child).ok()?.0?.parent()));
        // Bevy has yet to work out what the body inherits.
        let chosen =
            lineage().filter_map(|one| family.get(one).ok()?.1).find(|&&chosen| chosen != Visibility::Inherited);
        let is_shown = *state.get() != WaterState::Off && chosen != Some(&Visibility::Hidden);
        visibility.set_if_neq(if is_shown { Visibility::Visible } else { Visibility::Hidden });
        if own_layers.cloned().unwrap_or_default() != layers.cloned().unwrap_or_default() {
            commands.entity(entity).try_insert(layers.cloned().unwrap_or_default());
        }

        let atlas = lineage().find_map(|one| atlases.get(one).ok()).or_else(|| atlases.iter().next());
        let own_divers =
            divers.iter().filter(|(_, hit)| hit.body == of.0).map(|(eye, hit)| eye.extend(hit.height - eye.y));
        let wanted = WaterMaterial {
            water: GpuWater::new(body, look, &clock, own_divers),
            atlas: atlas.map_or(&shared.no_atlas, TerrainAtlas::image).clone(),
            mask: mask.0.clone(),
        };
        if materials.get(material) != Some(&wanted) {
            materials.insert(material, wanted).ok();
        }
    }
}
