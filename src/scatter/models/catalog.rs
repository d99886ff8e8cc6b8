//! Finds the meshes and materials of the models that a game supplies.

use bevy::{
    asset::{LoadState, RenderAssetUsages, UntypedHandle},
    ecs::system::SystemParam,
    math::Affine3A,
    mesh::{MeshVertexAttribute, PrimitiveTopology},
    prelude::*,
};

use crate::scatter::settings::{AnyMaterial, Level, ScatterModel, Shape};

/// One mesh of a model.
#[derive(Clone)]
pub(in crate::scatter) struct Part {
    pub mesh: Handle<Mesh>,
    pub material: AnyMaterial,
    pub model_from_part: Affine3A,
}

#[derive(PartialEq)]
pub(in crate::scatter) enum Lack {
    Loading,
    Unusable(String),
}

impl Lack {
    /// For an asset that is not in its `Assets`.
    pub(super) fn of(handle: impl Into<UntypedHandle>, server: Option<&AssetServer>) -> Self {
        let handle = handle.into();
        match server.map(|server| server.load_state(handle.id())) {
            Some(LoadState::Loading) => Self::Loading,
            _ => Self::Unusable(format!("{} did not load", name_of(&handle))),
        }
    }
}

fn name_of(handle: &UntypedHandle) -> String {
    handle.path().map_or_else(|| "an asset with no file".into(), ToString::to_string)
}

/// A server may have any of these, or none.
#[derive(SystemParam)]
pub(in crate::scatter) struct Catalog<'w> {
    meshes: Option<Res<'w, Assets<Mesh>>>,
    scenes: Option<Res<'w, Assets<WorldAsset>>>,
    server: Option<Res<'w, AssetServer>>,
}

impl Catalog<'_> {
    /// None for a generated plant.
    pub(super) fn parts(&self, level: &Level) -> Result<Vec<Part>, Lack> {
        let alone =
            |mesh: &Handle<Mesh>, material| vec![Part { mesh: mesh.clone(), material, model_from_part: default() }];
        match (&level.shape, level.in_code.0.as_deref()) {
            (Shape::Plant { .. }, _) => Ok(Vec::new()),
            (Shape::Mesh { mesh, material }, _) => Ok(alone(mesh, AnyMaterial::new(material.clone()))),
            (Shape::InCode, Some((mesh, material))) => Ok(alone(mesh, material.clone())),
            (Shape::InCode, None) => {
                Err(Lack::Unusable("its model has no file; spawn the level with a `Scatter` that has this kind".into()))
            }
            (Shape::Scene(scene), _) => {
                let loaded = self.scenes.as_ref().and_then(|scenes| scenes.get(scene));
                loaded
                    .map(|loaded| parts_of_scene(&loaded.world))
                    .ok_or_else(|| Lack::of(scene.clone(), self.server.as_deref()))
            }
        }
    }

    /// The vertices of a model's simplest level.
    #[cfg(feature = "avian")]
    pub fn outline(&self, model: &ScatterModel) -> Result<Vec<Vec3>, Lack> {
        let Some(level) = model.levels.last() else { return Ok(Vec::new()) };
        let mut points = Vec::new();
        let mut add = |mesh: &Mesh, model_from_part: Affine3A| {
            let positions = mesh.try_attribute(Mesh::ATTRIBUTE_POSITION).ok().and_then(|values| values.as_float3());
            points.extend(positions.into_iter().flatten().map(|&point| model_from_part.transform_point3(point.into())));
        };
        if let Shape::Plant { plant, seed, is_simple } = level.shape {
            plant.meshes(seed, is_simple).iter().for_each(|mesh| add(mesh, default()));
        }
        for part in self.parts(level)? {
            let mesh = self.meshes.as_ref().and_then(|meshes| meshes.get(&part.mesh));
            add(mesh.ok_or_else(|| Lack::of(part.mesh.clone(), self.server.as_deref()))?, part.model_from_part);
        }
        points.retain(|point| point.is_finite());
        Ok(points)
    }
}

fn parts_of_scene(scene: &World) -> Vec<Part> {
    /// A scene that is made by hand may have parents that run in a circle.
    const MAX_DEPTH: usize = 256;
    let Some(mut meshes) = scene.try_query::<(Entity, &Mesh3d)>() else { return Vec::new() };
    let part = |(entity, mesh): (Entity, &Mesh3d)| {
        let lineage = std::iter::successors(Some(entity), |&child| Some(scene.get::<ChildOf>(child)?.parent()));
        let transforms = lineage.take(MAX_DEPTH).filter_map(|ancestor| scene.get::<Transform>(ancestor));
        let material = scene.get::<MeshMaterial3d<StandardMaterial>>(entity).map(|material| material.0.clone());
        Part {
            mesh: mesh.0.clone(),
            material: AnyMaterial::new(material.unwrap_or_default()),
            model_from_part: transforms.fold(Affine3A::IDENTITY, |inner, outer| outer.compute_affine() * inner),
        }
    };
    meshes.iter(scene).map(part).collect()
}

impl Part {
    /// Checks its mesh, and swaps it for a copy with no joints or morph targets, which Bevy would draw with a
    /// bind group that instances do not have. Nor can the copy change under its impostor.
    pub(super) fn make_rigid(&mut self, world: &mut World) -> Result<(), Lack> {
        let server = world.get_resource::<AssetServer>().cloned();
        let mut meshes = world.resource_mut::<Assets<Mesh>>();
        let mesh = meshes.get(&self.mesh).ok_or_else(|| Lack::of(self.mesh.clone(), server.as_ref()))?;
        let refuse =
            |cause: &str| Lack::Unusable(format!("the mesh of {} {cause}", name_of(&self.mesh.clone().untyped())));
        let attributes = mesh.try_attributes();
        let attributes =
            attributes.map_err(|_| refuse("is not in main memory; load it with `RenderAssetUsages::MAIN_WORLD`"))?;
        if mesh.primitive_topology() != PrimitiveTopology::TriangleList {
            return Err(refuse("is not a list of triangles"));
        }
        if mesh.attribute(Mesh::ATTRIBUTE_POSITION).and_then(|positions| positions.as_float3()).is_none() {
            return Err(refuse("has no positions"));
        }

        let mut rigid = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default());
        let is_of_joints = |attribute: &MeshVertexAttribute| {
            [Mesh::ATTRIBUTE_JOINT_INDEX.id, Mesh::ATTRIBUTE_JOINT_WEIGHT.id].contains(&attribute.id)
        };
        for (attribute, values) in attributes.filter(|(attribute, _)| !is_of_joints(attribute)) {
            rigid.insert_attribute(*attribute, values.clone());
        }
        mesh.indices().into_iter().for_each(|indices| rigid.insert_indices(indices.clone()));
        self.mesh = meshes.add(rigid);
        Ok(())
    }
}
