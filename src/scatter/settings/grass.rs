//! The settings of grass, and what bends it.

use bevy::prelude::*;

use crate::settings::{builders, within};

/// Blades that a compute pass makes around each camera, in the colour of the ground under them. They cast
/// no shadows. Lengths are in the terrain's units.
///
/// ```
/// # use bevy_relief::scatter::{Grass, Scatter};
/// let lawn = Scatter::default().with_grass(Grass::default().with_height(0.1).with_density(600.0));
/// ```
#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::scatter"]
#[non_exhaustive]
pub struct Grass {
    /// Blades for each square unit, near a camera. Farther away there are fewer and wider ones.
    #[reflect(@0.0..=2000.0_f32)]
    pub density: f32,
    /// Of a blade, on average.
    #[reflect(@0.0..=10.0_f32)]
    pub height: f32,
    /// Of a near blade, at its root.
    #[reflect(@0.0..=1.0_f32)]
    pub width: f32,
    /// Where the last blades have shrunk into the ground.
    #[reflect(@1.0..=500.0_f32)]
    pub range: f32,
    /// The names of the terrain's layers that it grows on. With none, it grows on any.
    pub layers: Vec<String>,
}

impl Default for Grass {
    fn default() -> Self {
        Self {
            density: 240.0,
            height: 0.33,
            width: 0.017,
            range: 70.0,
            layers: vec!["Grass".into(), "Dry grass".into()],
        }
    }
}

impl Grass {
    /// Sets [`layers`](Self::layers).
    #[must_use]
    pub fn with_layers(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { layers: names.into_iter().map(Into::into).collect(), ..self }
    }

    builders! {
        with_density => density: f32,
        with_height => height: f32,
        with_width => width: f32,
        with_range => range: f32,
    }

    pub(in crate::scatter) fn usable_range(&self) -> f32 {
        within(self.range, 1.0..=500.0)
    }
}

/// Grass bends away from this entity. The 16 that are nearest to a camera count.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::scatter::GrassBender;
/// # #[derive(Component)] struct Player;
/// fn spawn_player(mut commands: Commands) {
///     commands.spawn((Player, GrassBender::new(1.2)));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default, Clone)]
#[require(Transform)]
#[type_path = "bevy_relief::scatter"]
#[non_exhaustive]
pub struct GrassBender {
    /// In world units, from the entity to the farthest tip that moves.
    #[reflect(@0.0..=100.0_f32)]
    pub radius: f32,
}

impl GrassBender {
    /// One with this [`radius`](Self::radius).
    pub const fn new(radius: f32) -> Self {
        Self { radius }
    }
}

impl Default for GrassBender {
    fn default() -> Self {
        Self::new(1.0)
    }
}
