//! Hands each material its prepared maps and the plugin's state, through private fields.

use bevy::prelude::*;

use super::{NormalMapped, NormalMappedState};
use crate::{
    gpu::mark_modified,
    maps::prepare::{Map, MapKind, Maps, NOT_YET},
};

/// WebGPU allows 16 textures in a shader, and a fully equipped camera takes 10.
const SLOTS: usize = 6;

/// The shader's name for each map, most important first.
pub(super) const MAPS: [(&str, MapKind); 7] = [
    ("COLOR_MAP", MapKind::Color),
    ("NORMAL_MAP", MapKind::Normals),
    ("HEIGHT_MAP", MapKind::Heights),
    ("DETAIL_MAP", MapKind::Normals),
    ("METALLIC_ROUGHNESS_MAP", MapKind::Data),
    ("EMISSIVE_MAP", MapKind::Color),
    ("OCCLUSION_MAP", MapKind::Data),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub index: u8,
    pub two_channels: bool,
    pub converted: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Bound {
    /// For each of [`MAPS`].
    pub slots: [Option<Slot>; MAPS.len()],
    pub off: bool,
    pub mirrored_users: bool,
    /// The game's images that the slots were filled from; nothing until that has been done.
    sources: Option<[Option<AssetId<Image>>; MAPS.len()]>,
    revision: u32,
}

impl Bound {
    pub fn serves(&self, material: &NormalMapped) -> bool {
        self.sources == Some(material.maps().map(|map| map.map(Handle::id)))
    }
}

impl NormalMapped {
    /// In the order of [`MAPS`].
    fn maps(&self) -> [Option<&Handle<Image>>; MAPS.len()] {
        [
            &self.color_map,
            &self.normal_map,
            &self.height_map,
            &self.detail_map,
            &self.metallic_roughness_map,
            &self.emissive_map,
            &self.occlusion_map,
        ]
        .map(Option::as_ref)
    }

    fn slots(&mut self) -> [&mut Option<Handle<Image>>; SLOTS] {
        [&mut self.slot_0, &mut self.slot_1, &mut self.slot_2, &mut self.slot_3, &mut self.slot_4, &mut self.slot_5]
    }

    /// Returns whether anything that the GPU sees has changed.
    fn bind(&mut self, maps: &mut Maps, off: bool) -> bool {
        let sources = self.maps();
        let prepared: [_; MAPS.len()] =
            std::array::from_fn(|index| sources[index].map(|map| maps.get(map, MAPS[index].1)));
        let mut changed = std::mem::replace(&mut self.bound.off, off) != off;
        if prepared.contains(&Some(Map::Pending)) {
            // The old maps stay on show meanwhile; a new material is not drawn yet.
            return changed | (self.bound.sources.is_none() && self.slot_0.replace(NOT_YET) != Some(NOT_YET));
        }

        let mut images = Vec::new();
        let slots = prepared.map(|map| {
            let Map::Ready { image, channels, converted } = map? else { return None };
            let index = images.iter().position(|bound| *bound == image).unwrap_or(images.len());
            if index == SLOTS {
                warn_once!("a `NormalMapped` has seven different images, so its occlusion map is left out; put it in the red channel of the metallic-roughness map");
                return None;
            }
            images.extend((index == images.len()).then_some(image));
            Some(Slot { index: index as u8, two_channels: channels == 2, converted })
        });
        for (index, slot) in self.slots().into_iter().enumerate() {
            changed |= std::mem::replace(slot, images.get(index).cloned()) != *slot;
        }
        self.bound.sources = Some(self.maps().map(|map| map.map(Handle::id)));
        self.bound.revision = maps.revision();
        changed | (std::mem::replace(&mut self.bound.slots, slots) != slots)
    }
}

pub(super) fn bind_maps(
    mut materials: ResMut<Assets<NormalMapped>>,
    mut maps: Maps,
    state: Res<State<NormalMappedState>>,
) {
    let off = *state.get() == NormalMappedState::Off;
    let is_current = |material: &NormalMapped| {
        material.bound.revision == maps.revision() && material.bound.off == off && material.is_ready()
    };
    let outdated: Vec<_> = materials.iter().filter(|(_, material)| !is_current(material)).map(|(id, _)| id).collect();
    for id in outdated {
        if materials.get_mut_untracked(id).is_some_and(|material| material.bind(&mut maps, off)) {
            mark_modified(&mut materials, id);
        }
    }
}

pub(super) fn note_mirrored_users(
    users: Query<(&GlobalTransform, &MeshMaterial3d<NormalMapped>)>,
    mut materials: ResMut<Assets<NormalMapped>>,
) {
    for (_, worn) in users.iter().filter(|(transform, _)| transform.affine().matrix3.determinant() < 0.0) {
        if let Some(mut material) = materials.get_mut(worn).filter(|material| !material.bound.mirrored_users) {
            material.bound.mirrored_users = true;
        }
    }
}
