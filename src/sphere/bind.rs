//! Spins each sphere, and has it drawn with prepared copies of its maps.
//!
//! The copies cannot be bound beside the base's own: its six textures are all that WebGPU leaves
//! to a material. So they take their place, in the render world's copy of the material alone.

use bevy::{prelude::*, render::erased_render_asset::ExtractedAssets};

use super::{SphereMaterial, SphereState};
use crate::{
    gpu::mark_modified,
    maps::prepare::{Map, MapKind, Maps, NOT_YET},
    settings::within,
};

const KINDS: [MapKind; 5] = [MapKind::Color, MapKind::Color, MapKind::Data, MapKind::Data, MapKind::Normals];

type Handles = [Option<Handle<Image>>; KINDS.len()];

#[derive(Clone, Debug, Default)]
pub(super) struct PreparedMaps {
    /// The base's maps when they were last looked at.
    originals: Handles,
    /// What is drawn in their place. Nothing until the first are ready.
    copies: Option<Handles>,
    ready: bool,
}

impl PreparedMaps {
    pub fn is_ready(&self) -> bool {
        self.ready
    }

    pub fn originals(&self) -> [Option<&Handle<Image>>; KINDS.len()] {
        self.originals.each_ref().map(Option::as_ref)
    }
}

/// In the order of [`KINDS`].
fn maps_of(base: &mut StandardMaterial) -> [&mut Option<Handle<Image>>; KINDS.len()] {
    [
        &mut base.base_color_texture,
        &mut base.emissive_texture,
        &mut base.metallic_roughness_texture,
        &mut base.occlusion_texture,
        &mut base.normal_map_texture,
    ]
}

/// Returns whether the copies have changed. The old ones stay until all the new ones are ready.
fn prepare_maps(SphereMaterial { base, extension }: &mut SphereMaterial, maps: &mut Maps) -> bool {
    let prepared = &mut extension.maps;
    prepared.originals = maps_of(base).map(|map| map.clone());
    let found: [_; KINDS.len()] =
        std::array::from_fn(|index| Some(maps.get(prepared.originals[index].as_ref()?, KINDS[index])));
    prepared.ready = !found.contains(&Some(Map::Pending));
    let copies = found.map(|map| if let Some(Map::Ready { image, .. }) = map { Some(image) } else { None });
    prepared.ready && prepared.copies.replace(copies.clone()) != Some(copies)
}

/// In the render world, before the materials are prepared.
pub(super) fn swap_in_copies(mut extracted: ResMut<ExtractedAssets<MeshMaterial3d<SphereMaterial>>>) {
    for (_, SphereMaterial { base, extension }) in &mut extracted.extracted {
        let copies = extension.maps.copies.clone().unwrap_or([Some(NOT_YET), None, None, None, None]);
        maps_of(base).into_iter().zip(copies).for_each(|(map, copy)| *map = copy);
    }
}

pub(super) fn has_extracted(assets: Res<ExtractedAssets<MeshMaterial3d<SphereMaterial>>>) -> bool {
    !assets.extracted.is_empty()
}

pub(super) fn update_spheres(
    mut materials: ResMut<Assets<SphereMaterial>>,
    mut maps: Maps,
    state: Res<State<SphereState>>,
    time: Res<Time>,
) {
    let off = *state.get() == SphereState::Off;
    let seconds = if *state.get() == SphereState::Running { time.delta_secs() } else { 0.0 };
    for id in materials.ids().collect::<Vec<_>>() {
        let Some(material) = materials.get_mut_untracked(id) else { continue };
        let swapped = prepare_maps(material, &mut maps);
        let mapping = &mut material.extension;
        let drift = within(mapping.spin, -1e3..=1e3) * seconds;
        if drift != 0.0 {
            mapping.turn = (within(mapping.turn, -1e6..=1e6) + drift).rem_euclid(1.0);
        }
        if (std::mem::replace(&mut mapping.off, off) != off) | swapped | (drift != 0.0) {
            mark_modified(&mut materials, id);
        }
    }
}
