//! What an instance looks like.

use std::sync::Arc;

use bevy::{asset::UntypedHandle, prelude::*};

use super::InCode;
use crate::scatter::plants::Plant;

/// Meshes and their materials, in one or more levels of detail. The origin is where it meets the ground.
///
/// A level file holds generated plants, and meshes and scenes that came from files. For any other, spawn the
/// level together with a `Scatter` that has its kind.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::scatter::ScatterModel;
/// fn oak(assets: &AssetServer) -> ScatterModel {
///     ScatterModel::scene(assets.load("oak.glb#Scene0"))
///         .with_simpler(60.0, ScatterModel::scene(assets.load("oak.glb#Scene1")))
/// }
/// ```
#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::scatter"]
pub struct ScatterModel {
    pub(in crate::scatter) levels: Vec<Level>,
}

#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Clone)]
#[type_path = "bevy_relief::scatter"]
pub(in crate::scatter) struct Level {
    /// The distance from the camera at which it takes over.
    pub from: f32,
    pub shape: Shape,
    #[reflect(ignore, clone)]
    pub in_code: InCode<(Handle<Mesh>, AnyMaterial)>,
}

#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Clone)]
#[type_path = "bevy_relief::scatter"]
pub(in crate::scatter) enum Shape {
    Plant {
        plant: Plant,
        seed: u32,
        is_simple: bool,
    },
    Mesh {
        mesh: Handle<Mesh>,
        material: Handle<StandardMaterial>,
    },
    Scene(Handle<WorldAsset>),
    /// See [`Level::in_code`].
    InCode,
}

/// A material of any type.
#[derive(Clone)]
pub(in crate::scatter) struct AnyMaterial {
    pub material: UntypedHandle,
    insert: fn(&mut EntityCommands, UntypedHandle),
}

impl AnyMaterial {
    pub fn new<M: Material>(material: Handle<M>) -> Self {
        Self {
            material: material.untyped(),
            insert: |entity, material| _ = entity.insert(MeshMaterial3d(material.typed::<M>())),
        }
    }

    pub fn put_on(&self, entity: &mut EntityCommands) {
        (self.insert)(entity, self.material.clone());
    }
}

impl Default for ScatterModel {
    fn default() -> Self {
        Self::plant(default(), 0)
    }
}

impl ScatterModel {
    fn new(shape: Shape, in_code: InCode<(Handle<Mesh>, AnyMaterial)>) -> Self {
        Self { levels: vec![Level { from: 0.0, shape, in_code }] }
    }

    /// A generated one, with its levels of detail. Each `seed` gives another.
    pub fn plant(plant: Plant, seed: u32) -> Self {
        let [full, simple] =
            [false, true].map(|is_simple| Self::new(Shape::Plant { plant, seed, is_simple }, default()));
        full.with_simpler(plant.simple_from(), simple)
    }

    /// A mesh of triangles, which must stay in main memory, with any material.
    ///
    /// Impostors take the material's fields `base_color`, `base_color_texture` and `alpha_mode`, or those of its
    /// `base`, if it is registered with `register_asset_reflect`. Otherwise they are grey.
    pub fn mesh<M: Material>(mesh: Handle<Mesh>, material: Handle<M>) -> Self {
        match material.clone().untyped().try_typed::<StandardMaterial>() {
            Ok(material) if mesh.path().is_some() && material.path().is_some() => {
                Self::new(Shape::Mesh { mesh, material }, default())
            }
            _ => Self::new(Shape::InCode, InCode(Some(Arc::new((mesh, AnyMaterial::new(material)))))),
        }
    }

    /// Each mesh of a scene, such as a glTF's, with its `StandardMaterial`. Skinned ones are in their rest pose.
    pub fn scene(scene: Handle<WorldAsset>) -> Self {
        Self::new(Shape::Scene(scene), default())
    }

    /// From this `distance` on, it fades into a `simpler` model. Impostors are baked from the last.
    #[must_use]
    pub fn with_simpler(mut self, distance: f32, simpler: Self) -> Self {
        self.levels.extend(simpler.levels.into_iter().map(|level| Level { from: level.from.max(distance), ..level }));
        self
    }

    pub(super) fn lacks_code(&self) -> bool {
        self.levels.iter().any(|level| level.shape == Shape::InCode && level.in_code.0.is_none())
    }
}
