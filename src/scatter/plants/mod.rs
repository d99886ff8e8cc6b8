//! Trees, bushes and rocks that need no files. They are in metres, with y up.

mod broadleaf;
mod builder;
mod canvas;
mod conifer;
mod fabric;
mod rock;

pub(super) use fabric::{Fabric, FabricMaps};

use bevy::prelude::*;

use super::dice::Dice;

/// A model that the crate generates, with its textures.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_relief::{prelude::*, scatter::*};
/// let bushes = ScatterKind::from_plant("Bushes", Plant::Bush, 2);
/// ```
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Default, Clone)]
#[type_path = "bevy_relief::scatter"]
#[non_exhaustive]
pub enum Plant {
    /// A spruce of about 19 metres.
    #[default]
    Conifer,
    /// A round-crowned tree of about 13.
    Broadleaf,
    /// A shrub of about 1.5.
    Bush,
    /// A mossy boulder about 2 across.
    Rock,
}

impl Plant {
    /// The distance at which its simple meshes take over.
    pub(super) fn simple_from(self) -> f32 {
        match self {
            Self::Conifer | Self::Broadleaf => 50.0,
            Self::Bush | Self::Rock => 18.0,
        }
    }

    pub(super) fn fabrics(self) -> &'static [Fabric] {
        match self {
            Self::Conifer => &[Fabric::Bark, Fabric::Needles],
            Self::Broadleaf | Self::Bush => &[Fabric::Bark, Fabric::Leaves],
            Self::Rock => &[Fabric::Stone],
        }
    }

    /// One for each of its fabrics.
    pub(super) fn meshes(self, seed: u32, is_simple: bool) -> Vec<Mesh> {
        let dice = &mut Dice::at(self as u64, seed.into(), 0);
        match self {
            Self::Conifer => conifer::meshes(dice, is_simple),
            Self::Broadleaf => broadleaf::meshes(&broadleaf::TREE, dice, is_simple),
            Self::Bush => broadleaf::meshes(&broadleaf::BUSH, dice, is_simple),
            Self::Rock => rock::meshes(dice, is_simple),
        }
    }
}
