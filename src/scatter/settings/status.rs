//! What a scatter reports about itself.

use bevy::prelude::*;

/// How far a [`Scatter`](super::Scatter) has come, and what it costs. The plugin writes it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// fn explain(status: Single<&ScatterStatus, Changed<ScatterStatus>>) {
///     status.problems().for_each(|problem| warn!("{problem}"));
/// }
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::scatter"]
#[non_exhaustive]
pub struct ScatterStatus {
    /// For each kind, the instances that are in memory around the cameras. Empty with no renderer.
    pub instances: Vec<u32>,
    /// What those take, and the impostors, in main and GPU memory together.
    pub memory_bytes: u64,
    /// The part of each density that fits the budget; 1 within it.
    pub thinning: f32,
    /// What is wrong with its rules, and with its models.
    pub(in crate::scatter) rule_problems: Vec<String>,
    pub(in crate::scatter) model_problems: Vec<String>,
    pub(in crate::scatter) has_rules: bool,
    pub(in crate::scatter) models_pending: bool,
    pub(in crate::scatter) squares_pending: bool,
}

impl ScatterStatus {
    /// Whether all that the cameras have in range has grown, on the ground as it is now. With no
    /// renderer, it is true once queries can be answered.
    pub fn is_settled(&self) -> bool {
        self.has_rules && !self.models_pending && !self.squares_pending
    }

    /// What is left out or changed, and why. Each is also logged, once.
    pub fn problems(&self) -> impl Iterator<Item = &str> {
        self.rule_problems.iter().chain(&self.model_problems).map(String::as_str)
    }
}

/// Replaces one of a status's lists, and logs what is new in it.
pub(in crate::scatter) fn report_problems(terrain: Entity, known: &mut Vec<String>, problems: Vec<String>) {
    for problem in problems.iter().filter(|problem| !known.contains(problem)) {
        warn!("scatter on terrain {terrain}: {problem}");
    }
    *known = problems;
}
