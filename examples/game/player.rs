//! Walking, digging, the balls and the score.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_relief::{prelude::*, scatter::GrassBender, terrain::BrushEffect};

use crate::{
    Screen,
    common::{Flags, Help},
};

/// In metres, seconds and radians.
const WALK_SPEED: f32 = 7.0;
const TURN_SPEED: f32 = 2.2;
const CRATER_RADIUS: f32 = 4.5;
const EARTH_LAYER: usize = 3;

#[derive(Component)]
pub struct Player {
    heading: f32,
    craters: Vec<Vec2>,
}

#[derive(Component)]
pub struct Eye;

#[derive(Component)]
pub struct Minimap;

/// What a ball looks like.
#[derive(Resource)]
pub struct Ball(pub Mesh3d, pub MeshMaterial3d<StandardMaterial>);

#[derive(Component)]
struct Rolling;

impl Ball {
    pub const RADIUS: f32 = 0.45;
}

impl Player {
    pub fn new(heading: f32) -> Self {
        Self { heading, craters: Vec::new() }
    }

    fn forward(&self) -> Vec3 {
        Quat::from_rotation_y(self.heading) * Vec3::NEG_Z
    }
}

pub fn plugin(app: &mut App) {
    let controls = (walk, dig, drop_balls).run_if(in_state(Screen::Playing).and_then(not(overlay_wants_keyboard)));
    app.add_systems(Update, (controls, follow_player, keep_score));
}

fn walk(player: Single<(&mut Player, &mut LinearVelocity)>, keys: Res<ButtonInput<KeyCode>>, time: Res<Time>) {
    let (mut player, mut velocity) = player.into_inner();
    let axis = |more, less| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    player.heading += axis(KeyCode::KeyA, KeyCode::KeyD) * TURN_SPEED * time.delta_secs();
    velocity.0 = (player.forward() * axis(KeyCode::KeyW, KeyCode::KeyS) * WALK_SPEED).with_y(velocity.y);
}

/// The first crater comes for free.
fn dig(
    player: Single<(&mut Player, &Transform)>,
    keys: Res<ButtonInput<KeyCode>>,
    mut editor: TerrainEditor,
) -> Result {
    let (mut player, transform) = player.into_inner();
    let ahead = editor.query().ground((transform.translation + player.forward() * 1.6 * CRATER_RADIUS).xz());
    if let Some(ground) = ahead.filter(|_| keys.just_pressed(KeyCode::Space) || player.craters.is_empty()) {
        editor.apply(ground.terrain, &Brush::lower(ground.position, CRATER_RADIUS, 1.6))?;
        editor.apply(
            ground.terrain,
            &Brush::new(BrushEffect::Paint(EARTH_LAYER), ground.position, 1.1 * CRATER_RADIUS).with_hardness(0.6),
        )?;
        player.craters.push(ground.position.xz());
    }
    Ok(())
}

fn drop_balls(
    mut commands: Commands,
    player: Single<(&Player, &Transform)>,
    (keys, ball): (Res<ButtonInput<KeyCode>>, Res<Ball>),
    balls: Query<(), With<Rolling>>,
    terrain: TerrainQuery,
) {
    if !keys.just_pressed(KeyCode::KeyB) && !balls.is_empty() {
        return;
    }
    let middle = (player.1.translation + player.0.forward() * 10.0).xz();
    for ground in (0..10)
        .filter_map(|index| terrain.ground(middle + Vec2::from_angle(2.4 * index as f32) * (2.0 + 0.5 * index as f32)))
    {
        let body = (
            RigidBody::Dynamic,
            Collider::sphere(Ball::RADIUS),
            AngularDamping(0.8),
            Transform::from_translation(ground.position + Vec3::Y),
        );
        commands.spawn((
            Rolling,
            body,
            GrassBender::new(1.0),
            ball.0.clone(),
            ball.1.clone(),
            DespawnOnEnter(Screen::Menu),
        ));
    }
}

fn follow_player(
    player: Single<(&Player, &Transform)>,
    mut eye: Single<&mut Transform, (With<Eye>, Without<Player>)>,
    mut minimap: Single<&mut Transform, (With<Minimap>, Without<Eye>, Without<Player>)>,
    (terrain, flags): (TerrainQuery, Res<Flags>),
) {
    let (position, forward) = (player.1.translation, player.0.forward());
    let mut behind = position - 9.0 * forward + 3.5 * Vec3::Y;
    behind.y = behind.y.max(terrain.height(behind.xz()).unwrap_or(f32::MIN) + 1.0);
    **eye = flags.view_from(behind, position + 5.0 * forward + Vec3::Y);
    **minimap = Transform::from_translation(position + 100.0 * Vec3::Y).looking_to(Vec3::NEG_Y, forward);
}

fn keep_score(
    player: Single<&Player>,
    balls: Query<(&Transform, &LinearVelocity), With<Rolling>>,
    mut help: ResMut<Help>,
) {
    let in_crater =
        |ball: &Transform| player.craters.iter().any(|crater| crater.distance(ball.translation.xz()) < CRATER_RADIUS);
    let trapped = balls.iter().filter(|(ball, velocity)| in_crater(ball) && velocity.length() < 0.5).count();
    help.news = format!("Balls trapped: {trapped} of {}   Craters dug: {}", balls.count(), player.craters.len());
}
