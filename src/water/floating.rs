//! Bodies that float, for Avian.

use avian3d::prelude::*;
use bevy::prelude::*;

use super::WaterQuery;
use crate::{
    settings::{builders, within},
    terrain::{TerrainPlugin, physics_schedules},
};

/// A collider's box is cut into this many cells along each axis.
const CELLS: u32 = 4;

/// Makes a dynamic body float, and drift with the current. Its shape is the `Collider` on the same entity.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, water::*};
/// use avian3d::prelude::*;
///
/// let barrel = (RigidBody::Dynamic, Collider::cylinder(0.4, 1.0), Buoyant::default().with_density(0.4));
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Hull)]
#[type_path = "bevy_relief::water"]
#[non_exhaustive]
pub struct Buoyant {
    /// Its density over the water's, whatever its mass: at 0.5 it floats half under, and above 1 it sinks.
    #[reflect(@0.05..=20.0_f32)]
    pub density: f32,
    /// How quickly the water takes it along, for each second.
    #[reflect(@0.0..=20.0_f32)]
    pub drag: f32,
}

impl Default for Buoyant {
    fn default() -> Self {
        Self { density: 0.5, drag: 2.0 }
    }
}

impl Buoyant {
    builders! {
        with_density => density: f32,
        with_drag => drag: f32,
    }
}

/// The cells of a collider's box whose middles lie within it, in the body's own axes.
#[derive(Component, Default)]
struct Hull {
    middles: Vec<Vec3>,
    cell_size: Vec3,
}

impl Hull {
    fn of(collider: &Collider) -> Self {
        let bounds = collider.aabb(Vec3::ZERO, Quat::IDENTITY);
        let cell_size = bounds.size() / CELLS as f32;
        let cells = (0..CELLS.pow(3)).map(|index| uvec3(index % CELLS, index / CELLS % CELLS, index / CELLS / CELLS));
        let all: Vec<_> = cells.map(|cell| bounds.min + (cell.as_vec3() + 0.5) * cell_size).collect();
        let within: Vec<_> =
            all.iter().copied().filter(|&point| collider.contains_point(Vec3::ZERO, Quat::IDENTITY, point)).collect();
        // A mesh of triangles has no inside.
        Self { middles: if within.is_empty() { all } else { within }, cell_size }
    }
}

pub(super) struct FloatingPlugin;

impl Plugin for FloatingPlugin {
    fn build(&self, app: &mut App) {
        app.register_type::<Buoyant>();
    }

    /// Avian's plugins may come after this one, so only now is its schedule known.
    fn finish(&self, app: &mut App) {
        for schedule in
            physics_schedules(app).into_iter().filter(|_| app.is_plugin_added::<TerrainPlugin>()).collect::<Vec<_>>()
        {
            app.add_systems(schedule, float.after(PhysicsSystems::Prepare).before(PhysicsSystems::StepSimulation));
        }
    }
}

fn float(
    mut bodies: Query<(Forces, &Buoyant, Ref<Collider>, &ComputedMass, &mut Hull)>,
    water: WaterQuery,
    gravity: Res<Gravity>,
    time: Res<Time>,
) {
    for (mut forces, buoyant, collider, mass, mut hull) in &mut bodies {
        if collider.is_changed() || hull.middles.is_empty() {
            *hull = Hull::of(&collider);
        }
        let (position, rotation) = (forces.position().0, forces.rotation().0);
        let cell_height = (rotation.inverse() * Vec3::Y * hull.cell_size).abs().element_sum().max(1e-6);
        let mass_of_water = mass.value() / hull.middles.len() as f32 / within(buoyant.density, 0.05..=1e6);
        // More would turn the body back within one step.
        let drag = within(buoyant.drag, 0.0..=1e3)
            .min(0.5 * within(buoyant.density, 0.05..=1.0) / time.delta_secs().max(1e-4));
        for &middle in &hull.middles {
            let point = position + rotation * middle;
            let Some(hit) = water.at(point.xz()).filter(|hit| point.y > hit.height - hit.depth - cell_height) else {
                continue;
            };
            let under = ((hit.height - point.y) / cell_height + 0.5).clamp(0.0, 1.0);
            let force = under * mass_of_water * (drag * (hit.current - forces.velocity_at_point(point)) - gravity.0);
            if under > 0.0 && force.is_finite() {
                forces.apply_force_at_point(force, point);
            }
        }
    }
}
