//! The assets that a level's components have handles to.
//!
//! A scene can name an asset only by its path. Heightmaps, whose loader settings a path would lose, and
//! images that have no file go into the level itself. Their handles are saved as UUIDs that count them.

use std::{any::TypeId, borrow::Cow, io};

use bevy::{
    asset::{AssetPath, LoadFromPath, ReflectAsset, ReflectHandle, RenderAssetUsages, UntypedHandle, uuid::Uuid},
    prelude::*,
    reflect::{ReflectMut, TypeRegistry},
    render::render_resource::TextureFormat,
};
use serde::{Deserialize, Serialize};

use super::{LevelError, error::damaged};
use crate::{
    maps::{
        compressed::Compressed,
        texels::{MapError, Texels, image},
    },
    terrain::source::heightmap::Heightmap,
};

/// The first half of a stand-in's UUID. The second is its index.
const STAND_IN: u64 = u64::from_be_bytes(*b"reliefLv");
const MAX_IMAGE_SIDE: u32 = 16384;

pub(super) enum Embedded {
    Heightmap(Heightmap),
    Image(Box<Image>),
}

#[derive(Serialize, Deserialize)]
struct SavedImage<'a> {
    size: UVec2,
    format: TextureFormat,
    levels: u32,
    bytes: Cow<'a, [u8]>,
}

fn check_image(image: &Image) -> Result<(), MapError> {
    if image.size().max_element() > MAX_IMAGE_SIDE {
        return Err(MapError::TooLarge(MAX_IMAGE_SIDE));
    }
    if image.is_compressed() { Compressed::of(image).map(drop) } else { Texels::of(image).map(drop) }
}

impl Embedded {
    /// A copy of a handle's asset, unless its path will do.
    pub fn of(handle: &UntypedHandle, world: &World) -> Result<Option<Self>, String> {
        if let Ok(id) = handle.id().try_typed::<Heightmap>() {
            let map = world.get_resource::<Assets<Heightmap>>().and_then(|maps| maps.get(id));
            return Ok(Some(Self::Heightmap(map.ok_or("a heightmap has not loaded")?.clone())));
        }
        let Ok(id) = handle.id().try_typed::<Image>() else { return Ok(None) };
        let image = world.get_resource::<Assets<Image>>().and_then(|images| images.get(id));
        match (handle.path(), image) {
            (None, Some(image)) => {
                check_image(image).map_err(|cause| format!("an image that has no file cannot be saved: {cause}"))?;
                Ok(Some(Self::Image(Box::new(image.clone()))))
            }
            (None, None) if *handle != Handle::<Image>::default().untyped() => {
                Err("an image that has no file is not in main memory".into())
            }
            _ => Ok(None),
        }
    }

    pub fn extension(&self) -> &'static str {
        match self {
            Self::Heightmap(_) => "heights",
            Self::Image(_) => "image",
        }
    }

    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let bytes = match self {
            Self::Heightmap(map) => postcard::to_stdvec(map),
            Self::Image(image) => postcard::to_stdvec(&SavedImage {
                size: image.size(),
                format: image.texture_descriptor.format,
                levels: image.texture_descriptor.mip_level_count,
                bytes: image.data.as_deref().unwrap_or_default().into(),
            }),
        };
        bytes.map_err(io::Error::other)
    }

    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, LevelError> {
        let refuse = |cause: &dyn ToString| damaged(format!("{name}: {}", cause.to_string()));
        if name.ends_with(".heights") {
            return postcard::from_bytes(bytes).map(Self::Heightmap).map_err(|cause| refuse(&cause));
        }
        let saved: SavedImage = postcard::from_bytes(bytes).map_err(|cause| refuse(&cause))?;
        // The terrain uploads a copy of its own, so this one need not suit the GPU.
        let mut image = image(saved.size, saved.format, saved.bytes.into_owned());
        image.asset_usage = RenderAssetUsages::MAIN_WORLD;
        image.texture_descriptor.mip_level_count = saved.levels;
        check_image(&image).map_err(|cause| refuse(&cause))?;
        Ok(Self::Image(Box::new(image)))
    }
}

pub(super) enum Attachment {
    Embedded(Embedded),
    Path(TypeId, AssetPath<'static>),
}

/// Nothing is loaded until a level is opened: a server may not have images at all.
#[derive(Default)]
pub(super) struct Attachments(pub Vec<Attachment>);

pub(super) fn stand_in(type_id: TypeId, index: usize) -> UntypedHandle {
    UntypedHandle::Uuid { type_id, uuid: Uuid::from_u64_pair(STAND_IN, index as u64) }
}

/// The attachment that a handle stands in for.
pub(super) fn index_of(handle: &UntypedHandle) -> Option<usize> {
    let UntypedHandle::Uuid { uuid, .. } = handle else { return None };
    let (mark, index) = uuid.as_u64_pair();
    (mark == STAND_IN).then_some(index as usize)
}

impl LoadFromPath for Attachments {
    fn load_from_path_erased(&mut self, type_id: TypeId, path: AssetPath<'static>) -> UntypedHandle {
        self.0.push(Attachment::Path(type_id, path));
        stand_in(type_id, self.0.len() - 1)
    }
}

impl Attachment {
    /// Nothing if the app has no assets of its kind.
    pub fn load(&self, world: &mut World, registry: &TypeRegistry) -> Option<UntypedHandle> {
        match self {
            Self::Embedded(Embedded::Heightmap(map)) => add(world, map),
            Self::Embedded(Embedded::Image(image)) => add(world, &**image),
            Self::Path(type_id, path) => {
                let is_known = has_assets::<Image>(world, *type_id)
                    || has_assets::<Heightmap>(world, *type_id)
                    || has_assets::<WorldAsset>(world, *type_id)
                    || registry
                        .get_type_data::<ReflectAsset>(*type_id)
                        .is_some_and(|asset| world.components().get_id(asset.assets_resource_type_id()).is_some());
                let server = world.get_resource::<AssetServer>().filter(|_| is_known)?;
                Some(server.load_builder().load_erased(*type_id, path.clone()))
            }
        }
    }
}

fn has_assets<A: Asset>(world: &World, type_id: TypeId) -> bool {
    type_id == TypeId::of::<A>() && world.contains_resource::<Assets<A>>()
}

fn add<A: Asset + Clone>(world: &mut World, asset: &A) -> Option<UntypedHandle> {
    Some(world.get_resource_mut::<Assets<A>>()?.add(asset.clone()).untyped())
}

/// Replaces each handle within `value` for which `swap` gives another of the same type.
pub(super) fn swap_handles(
    value: &mut dyn PartialReflect,
    registry: &TypeRegistry,
    swap: &mut dyn FnMut(&UntypedHandle) -> Option<UntypedHandle>,
) {
    if let Some(whole) = value.try_as_reflect_mut()
        && let Some(kind) = registry.get_type_data::<ReflectHandle>(whole.as_any().type_id())
    {
        let new = kind.downcast_handle_untyped(whole.as_any()).and_then(|old| swap(&old));
        if let Some(new) = new.filter(|new| new.type_id() == kind.asset_type_id()) {
            whole.set(kind.typed(new)).ok();
        }
        return;
    }
    for index in 0.. {
        let field = match value.reflect_mut() {
            ReflectMut::Struct(value) => value.field_at_mut(index),
            ReflectMut::TupleStruct(value) => value.field_mut(index),
            ReflectMut::Tuple(value) => value.field_mut(index),
            ReflectMut::Enum(value) => value.field_at_mut(index),
            ReflectMut::List(value) => value.get_mut(index),
            ReflectMut::Array(value) => value.get_mut(index),
            _ => None,
        };
        let Some(field) = field else { return };
        swap_handles(field, registry, swap);
    }
}
