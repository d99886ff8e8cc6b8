//! The landscape, the cameras, and what stands on the ground.

use avian3d::prelude::*;
use bevy::{
    camera::{RenderTarget, ScalingMode},
    prelude::*,
};
use bevy_relief::{
    normal_mapped::MapProjection,
    prelude::*,
    scatter::{GrassBender, Scatter, ScatterBrush, ScatterEditor},
    tangent::Bricks,
    terrain::{BrushEffect, TerrainViewer},
};

use crate::{
    Screen,
    common::{
        self,
        outdoors::{MEADOW, Outdoors},
    },
    player::{Ball, Eye, Minimap, Player},
};

/// The way that the player first faces, with the sun behind.
const HEADING: f32 = -0.75;

pub fn plugin(app: &mut App) {
    // Queries answer from the frame after a terrain is spawned.
    let unpopulated = not(any_with_component::<Player>).and_then(in_state(Screen::Loading));
    app.add_systems(Startup, create_world).add_systems(Update, (populate.run_if(unpopulated), clear_the_green));
}

fn create_world(mut commands: Commands, mut outdoors: Outdoors) {
    let quality = outdoors.fitting_quality();
    let terrain = Terrain::landscape(0).with_origin(MEADOW).with_size(Vec2::splat(16_384.0));
    commands.spawn((terrain, quality.detail(), TerrainLayers::natural(), Scatter::temperate(), Friction::new(0.9)));
    commands.spawn(outdoors.sun(quality, 200.0));
    let far_sighted = Projection::from(PerspectiveProjection { far: 1e5, ..default() });
    commands.spawn((Eye, Camera3d::default(), IsDefaultUiCamera, far_sighted, outdoors.air(quality, 9000.0)));

    let map = outdoors.images.add(common::headless::target(UVec2::splat(180)));
    let from_above = OrthographicProjection {
        scaling_mode: ScalingMode::FixedVertical { viewport_height: 70.0 },
        ..OrthographicProjection::default_3d()
    };
    let camera = (
        Camera3d::default(),
        Camera { order: -1, ..default() },
        RenderTarget::from(map.clone()),
        Projection::from(from_above),
    );
    commands.spawn((Minimap, camera, common::classic::ambient(0.5), TerrainViewer::IGNORED));
    let corner = Node { position_type: PositionType::Absolute, top: px(12), left: px(12), ..default() };
    commands.spawn((corner, ImageNode::new(map), Outline::new(px(2), px(0), Color::WHITE)));
}

/// No tree or rock is in the way of the game.
fn clear_the_green(mut editor: ScatterEditor, terrain: Single<(Entity, &Scatter)>, mut is_clear: Local<bool>) {
    let (terrain, scatter) = *terrain;
    let green = ScatterBrush::clear(Vec3::ZERO, 38.0);
    *is_clear = *is_clear || (0..scatter.kinds.len()).all(|kind| editor.paint(terrain, kind, &green).is_ok());
}

fn populate(
    mut commands: Commands,
    mut editor: TerrainEditor,
    (mut meshes, mut images): (ResMut<Assets<Mesh>>, ResMut<Assets<Image>>),
    (mut plain, mut mapped): (ResMut<Assets<StandardMaterial>>, ResMut<Assets<NormalMapped>>),
) -> Result {
    let Some(start) = editor.query().ground(Vec2::ZERO) else { return Ok(()) };
    editor.clear(start.terrain)?;
    // A green that keeps a little of the hillside's slope, so that the balls roll.
    let green = Brush::new(BrushEffect::Flatten, start.position, 60.0).with_hardness(0.4).with_strength(0.9);
    editor.apply(start.terrain, &green)?;
    let terrain = editor.query();
    let standing = |x, z, height: f32| {
        let turn = Quat::from_rotation_y(HEADING);
        let foot = terrain.ground((turn * vec3(x, 0.0, z)).xz()).unwrap_or(start).position;
        (Transform::from_translation(foot + Vec3::Y * height).with_rotation(turn), DespawnOnEnter(Screen::Menu))
    };
    let mut paint = |color| MeshMaterial3d(plain.add(StandardMaterial::from_color(color)));

    let body = Capsule3d::new(0.4, 1.0);
    let walker = (
        RigidBody::Dynamic,
        Collider::from(body),
        LockedAxes::ROTATION_LOCKED,
        Friction::ZERO.with_combine_rule(CoefficientCombine::Min),
    );
    commands.spawn((
        Name::new("Player"),
        Player::new(HEADING),
        walker,
        GrassBender::new(1.3),
        Mesh3d(meshes.add(body)),
        paint(Color::srgb(0.9, 0.9, 0.85)),
        standing(0.0, 0.0, 1.0),
    ));
    commands.insert_resource(Ball(Mesh3d(meshes.add(Sphere::new(Ball::RADIUS))), paint(Color::srgb(0.9, 0.2, 0.1))));

    let bricks = Bricks::default();
    let masonry = NormalMapped::from_height(images.add(bricks.height_map()))
        .with_color_map(images.add(bricks.color_map()))
        .with_roughness(0.8);
    let masonry = MeshMaterial3d(
        mapped.add(masonry.with_projection(MapProjection::ObjectTriplanar).with_repeat(Vec2::splat(0.6))),
    );
    let mut build = |name, shape: Cuboid, place| {
        commands
            .spawn((
                Name::new(name),
                RigidBody::Static,
                Collider::from(shape),
                Mesh3d(meshes.add(shape)),
                masonry.clone(),
                place,
            ))
            .id()
    };
    build("Pillar", Cuboid::new(1.6, 6.0, 1.6), standing(7.0, -11.0, 1.5));
    let wall = build("Wall", Cuboid::new(7.0, 7.0, 0.6), standing(-7.0, -16.0, 2.2));

    let image = images.reserve_handle();
    let screen = plain.add(StandardMaterial { base_color_texture: Some(image.clone()), unlit: true, ..default() });
    let board = (
        Life::new(80, 54),
        LifeImage::new(image),
        Mesh3d(meshes.add(Rectangle::new(6.0, 4.0))),
        MeshMaterial3d(screen),
    );
    commands.spawn((Name::new("Life board"), board, Transform::from_xyz(0.0, 1.0, 0.31), ChildOf(wall)));
    Ok(())
}
