//! Roads, pads and stamps: modifiers that most games need.

mod corridor;
mod course;
mod pad;
mod road;
mod stamp;

pub(crate) use corridor::{Beside, Corridor};
pub use course::{Course, CoursePoint};
pub use pad::Pad;
pub use road::Road;
pub use stamp::HeightStamp;

use bevy::{asset::AssetTrackingSystems, ecs::system::SystemParam, prelude::*};

use super::{
    components::{GroundTexture, Terrain, TerrainLayers},
    field::RegisterTerrainModifier,
    level::{OpenLevels, RegisterLevelComponent},
    schedule::{TerrainStage, TerrainSystems},
};
use crate::dormant::once_spawned;

/// Their [`TerrainModifier::order`](super::TerrainModifier::order). A river keeps its bed where a road crosses it.
const STAMP_ORDER: i32 = -10;
const ROAD_ORDER: i32 = 10;
const PAD_ORDER: i32 = 20;
pub(crate) const RIVER_ORDER: i32 = 30;

/// Level ground reaches this far past an edge, so that every triangle within the edge is level on cells of one unit.
pub(crate) const VERGE: f32 = 1.5;

/// The systems that turn settings into modifiers, in `PreUpdate` and `PostUpdate`.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BuildShapes;

pub(super) struct ShapesPlugin;

impl Plugin for ShapesPlugin {
    fn build(&self, app: &mut App) {
        let set = || BuildShapes.before(TerrainStage::Field).in_set(TerrainSystems);
        let systems = || {
            (road::build_roads, pad::build_pads, stamp::build_stamps)
                .run_if(once_spawned::<Or<(With<Road>, With<Pad>, With<HeightStamp>)>>)
                .in_set(BuildShapes)
        };
        app.configure_sets(PreUpdate, set().after(AssetTrackingSystems).after(OpenLevels))
            .configure_sets(PostUpdate, set())
            .add_systems(PreUpdate, systems())
            .add_systems(PostUpdate, systems())
            .register_level_component::<Road>()
            .register_level_component::<Pad>()
            .register_level_component::<HeightStamp>()
            .register_terrain_modifier::<road::RoadBed>()
            .register_terrain_modifier::<pad::PadBed>()
            .register_terrain_modifier::<stamp::Stamped>()
            .add_observer(remove_with::<Road, (road::RoadBed, Course)>)
            .add_observer(remove_with::<Pad, pad::PadBed>)
            .add_observer(remove_with::<HeightStamp, stamp::Stamped>);
    }
}

/// An observer that takes away what was made from some settings when they go.
pub(crate) fn remove_with<Settings: Component, Made: Bundle>(removed: On<Remove, Settings>, mut commands: Commands) {
    commands.entity(removed.entity).try_remove::<(Made, Complaint)>();
}

/// Why a shape was last left out.
#[derive(Component)]
pub(crate) struct Complaint(&'static str);

#[derive(SystemParam)]
pub(crate) struct ShapeBuilder<'w, 's> {
    commands: Commands<'w, 's>,
    complaints: Query<'w, 's, &'static Complaint>,
    parents: Query<'w, 's, &'static ChildOf>,
    layers: Query<'w, 's, Ref<'static, TerrainLayers>, With<Terrain>>,
}

impl ShapeBuilder<'_, '_> {
    /// Puts what was made on the entity; or takes the old away, and says why once.
    pub fn finish<Made: Bundle>(&mut self, entity: Entity, kind: &str, made: Result<Made, &'static str>) {
        match made {
            Ok(made) => _ = self.commands.entity(entity).try_insert(made).try_remove::<Complaint>(),
            Err(cause) if self.complaints.get(entity).is_ok_and(|last| last.0 == cause) => {}
            Err(cause) => {
                error!("the {kind} {entity} is left out: {cause}");
                self.commands.entity(entity).try_remove::<Made>().try_insert(Complaint(cause));
            }
        }
    }

    /// Whether [`ShapeBuilder::layer_like`] may have a new answer.
    pub fn have_layers_changed(&self) -> bool {
        self.layers.iter().any(|layers| layers.is_changed())
    }

    /// The layer with this texture on the entity's terrain, or else the first.
    pub fn layer_like(&self, entity: Entity, texture: GroundTexture) -> usize {
        let own = self.parents.iter_ancestors(entity).find_map(|ancestor| self.layers.get(ancestor).ok());
        let layers = own.or_else(|| self.layers.iter().next());
        layers.and_then(|layers| layers.used().iter().position(|layer| layer.texture == Some(texture))).unwrap_or(0)
    }
}

pub(crate) fn require(holds: bool, cause: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(cause)
}

pub(crate) fn check_layer(layer: Option<usize>) -> Result<(), &'static str> {
    require(layer.is_none_or(|layer| layer < TerrainLayers::CAPACITY), "its `layer` must be from 0 to 31")
}

/// How much paint a sample gets that lies `outside` an edge by this much. The blend between samples then
/// passes one half on the edge itself, so that it is straight at any angle to the grid.
pub(crate) fn paint_within(outside: f32, spacing: f32) -> f32 {
    (0.5 - 0.5 * outside / spacing).clamp(0.0, 1.0)
}
