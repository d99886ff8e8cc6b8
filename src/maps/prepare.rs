//! Turns the game's images into maps fit to sample: linear, repeating and mipmapped. The copies
//! are made off the main thread, and the game's own images are left alone.

use std::sync::Arc;

use bevy::{
    asset::{AssetEventSystems, uuid_handle},
    ecs::system::SystemParam,
    image::{ImageFilterMode, ImageSampler, ImageSamplerDescriptor},
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_resource::{TextureFormat, TextureSampleType, TextureUsages},
        renderer::{RenderAdapterInfo, RenderDevice},
    },
    tasks::{Task, futures::check_ready},
};
use half::f16;

use super::{
    mips::{mipmapped, read_srgb, read_unorm, tiling_sampler, write_srgb, write_unorm},
    texels::{Channel, MapError, Texels, check_shape},
    watch::{ImageWatcher, is_loading, report_unusable},
};
use crate::{
    background,
    gpu::losses::{DeviceLosses, count_losses},
};

/// No image ever has this handle. Bevy does not draw a material that waits for an image.
pub(crate) const NOT_YET: Handle<Image> = uuid_handle!("7b0e1f0c-5d0b-4c57-9a55-3f6f4b1de2a1");

/// The systems that take maps from [`Maps`], in `PostUpdate`.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BindMaps;

/// What a map's texels mean, which decides how they are stored and averaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MapKind {
    Color,
    Data,
    Normals,
    /// The height is red plus green: two half floats keep 16 bits, and every GPU filters them.
    Heights,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Map {
    Pending,
    /// Its error has been logged.
    Unusable,
    Ready {
        image: Handle<Image>,
        /// How many channels it has.
        channels: u8,
        /// False where the texels could not be read, and are sampled as the game stored them.
        converted: bool,
    },
}

struct Entry {
    map: Map,
    /// Whether the source has changed since `map`, or the task, was made.
    stale: bool,
    /// Set in each frame that a material asks for it, as one does while it waits for its other maps.
    asked_for: bool,
    task: Option<Task<(Image, bool)>>,
}

#[derive(Resource, Default)]
pub(crate) struct MapCache {
    entries: HashMap<(AssetId<Image>, MapKind), Entry>,
    /// Counts the times that any answer has changed.
    revision: u32,
    /// A new device has lost the copies, whose texels live only on the GPU.
    device_losses: u32,
}

#[derive(SystemParam)]
pub(crate) struct Maps<'w> {
    cache: ResMut<'w, MapCache>,
}

impl Maps<'_> {
    /// Answers stay the same while this does.
    pub fn revision(&self) -> u32 {
        self.cache.revision
    }

    pub fn get(&mut self, source: &Handle<Image>, kind: MapKind) -> Map {
        let entry = self.cache.entries.entry((source.id(), kind));
        let entry = entry.or_insert(Entry { map: Map::Pending, stale: true, asked_for: true, task: None });
        entry.asked_for = true;
        entry.map.clone()
    }
}

pub(crate) fn install(app: &mut App) {
    count_losses(app);
    let has_maps = |cache: Res<MapCache>| !cache.entries.is_empty();
    app.init_resource::<MapCache>()
        .configure_sets(PostUpdate, BindMaps.before(AssetEventSystems))
        .add_systems(PostUpdate, (note_changes, convert_maps).chain().run_if(has_maps).before(BindMaps));
}

fn note_changes(mut cache: ResMut<MapCache>, mut watcher: ImageWatcher, losses: Res<DeviceLosses>) {
    let lost = std::mem::replace(&mut cache.device_losses, losses.count()) != cache.device_losses;
    let news = watcher.news();
    cache.entries.retain(|(source, _), entry| {
        let arrived = entry.map == Map::Unusable && news.added.contains(source);
        entry.stale |= lost || arrived || news.modified.contains(source);
        let unused =
            matches!(&entry.map, Map::Ready { image: Handle::Strong(image), .. } if Arc::strong_count(image) == 1);
        (std::mem::take(&mut entry.asked_for) || !unused) && !news.unused.contains(source)
    });
}

fn convert_maps(
    mut cache: ResMut<MapCache>,
    mut images: ResMut<Assets<Image>>,
    (server, device, adapter): (Res<AssetServer>, Res<RenderDevice>, Res<RenderAdapterInfo>),
) {
    let MapCache { entries, revision, .. } = &mut *cache;
    for (&(source, kind), entry) in entries {
        let mut answer = None;
        if let Some((image, converted)) = entry.task.as_mut().and_then(check_ready) {
            let channels = image.texture_descriptor.format.components();
            (entry.task, answer) = (None, Some(Map::Ready { image: images.add(image), channels, converted }));
        } else if entry.stale && entry.task.is_none() && (images.contains(source) || !is_loading(&server, source)) {
            entry.stale = false;
            answer = match images.get(source).map(|image| start(image, kind, &device, &adapter)) {
                Some(Ok(Start::Converting(task))) => entry.task.replace(task).and(None),
                Some(Ok(Start::UseAsItIs { channels })) => {
                    let image = match source {
                        AssetId::Uuid { uuid } => Some(Handle::Uuid(uuid, default())),
                        AssetId::Index { .. } => images.get_strong_handle(source),
                    };
                    image.map(|image| Map::Ready { image, channels, converted: false })
                }
                Some(Err(cause)) => {
                    report_unusable(&server, source, &cause);
                    Some(Map::Unusable)
                }
                // The asset server has logged why the file did not load.
                None => Some(Map::Unusable),
            };
        }
        if let Some(map) = answer {
            entry.map = map;
            *revision = revision.wrapping_add(1);
        }
    }
}

enum Start {
    Converting(Task<(Image, bool)>),
    /// For an image that only the GPU has, or that the GPU draws into.
    UseAsItIs {
        channels: u8,
    },
}

fn start(source: &Image, kind: MapKind, device: &RenderDevice, adapter: &RenderAdapterInfo) -> Result<Start, MapError> {
    check_shape(source)?;
    let (format, usage) = (source.texture_descriptor.format, source.texture_descriptor.usage);
    let limit = device.limits().max_texture_dimension_2d;
    if source.size().max_element() > limit {
        return Err(MapError::TooLarge(limit));
    }
    let samplable = device.features().contains(format.required_features())
        && format.sample_type(None, Some(device.features())) == Some(TextureSampleType::Float { filterable: true });
    if source.data.is_none() || usage.intersects(TextureUsages::RENDER_ATTACHMENT | TextureUsages::STORAGE_BINDING) {
        let misread = format.is_srgb() && kind != MapKind::Color && !usage.contains(TextureUsages::RENDER_ATTACHMENT);
        return (samplable && !misread)
            .then_some(Start::UseAsItIs { channels: format.components() })
            .ok_or(MapError::NoData);
    }

    // What the game or a glTF file chose for the edges, and for sharp texels, is kept.
    let sampler = ImageSampler::Descriptor(match &source.sampler {
        ImageSampler::Default => tiling_sampler(adapter),
        ImageSampler::Descriptor(own) if own.mag_filter == ImageFilterMode::Nearest => own.clone(),
        ImageSampler::Descriptor(own) => ImageSamplerDescriptor {
            address_mode_u: own.address_mode_u,
            address_mode_v: own.address_mode_v,
            border_color: own.border_color,
            ..tiling_sampler(adapter)
        },
    });
    if format.is_compressed() && samplable {
        let mut image = Image { sampler, asset_usage: default(), ..source.clone() };
        if kind != MapKind::Color {
            image.texture_descriptor.format = format.remove_srgb_suffix();
        }
        return Ok(Start::Converting(background::spawn(async move { (image, false) })));
    }
    let texels = Texels::of(source)?.into_owned();
    Ok(Start::Converting(background::spawn(async move { (Image { sampler, ..convert(&texels, kind).await }, true) })))
}

async fn convert(texels: &Texels<'_>, kind: MapKind) -> Image {
    use TextureFormat::*;
    let size = texels.size;
    let normal = |at| (texels.normal(at) * 0.5 + 0.5).extend(1.0);
    let renormalised = |texel: Vec4| ((texel.xyz() - 0.5).normalize_or(Vec3::Z) * 0.5 + 0.5).extend(1.0);
    match (kind, texels.channel) {
        (MapKind::Color, Channel::U8 | Channel::U16) => {
            mipmapped(size, Rgba8UnormSrgb, |at| texels.color(at), read_srgb, write_srgb).await
        }
        (MapKind::Color, _) => mipmapped(size, Rgba16Float, |at| texels.color(at), read_halves, write_halves).await,
        (MapKind::Data, _) => mipmapped(size, Rgba8Unorm, |at| texels.get(at), read_unorm, write_unorm).await,
        (MapKind::Normals, Channel::U8) => {
            mipmapped(size, Rgba8Unorm, normal, read_unorm, |texel| write_unorm(renormalised(texel))).await
        }
        (MapKind::Normals, _) => {
            mipmapped(size, Rgba16Float, normal, read_halves, |texel| write_halves(renormalised(texel))).await
        }
        (MapKind::Heights, _) => mipmapped(size, Rg16Float, |at| texels.get(at), read_height, write_height).await,
    }
}

fn read_halves(bytes: [u8; 8]) -> Vec4 {
    bytemuck::cast::<_, [u16; 4]>(bytes).map(|bits| f16::from_bits(bits).to_f32()).into()
}

fn write_halves(texel: Vec4) -> [u8; 8] {
    bytemuck::cast(texel.to_array().map(|channel| f16::from_f32(channel).to_bits()))
}

fn read_height(bytes: [u8; 4]) -> Vec4 {
    Vec4::splat(bytemuck::cast::<_, [u16; 2]>(bytes).map(|bits| f16::from_bits(bits).to_f32()).iter().sum())
}

fn write_height(texel: Vec4) -> [u8; 4] {
    let coarse = f16::from_f32(texel.x);
    bytemuck::cast([coarse, f16::from_f32(texel.x - coarse.to_f32())].map(f16::to_bits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        maps::texels::image,
        tangent::math::{decode_normal, encode_normal},
    };

    #[test]
    fn heights_keep_all_sixteen_bits() {
        for step in 0..=u16::MAX {
            let stored = read_height(write_height(Vec4::splat(f32::from(step) / 65535.0))).x;
            assert_eq!((stored * 65535.0).round() as u16, step);
        }
    }

    #[test]
    fn the_mipmaps_of_normals_are_unit_length() {
        let bytes = [vec3(0.8, 0.0, 0.6), vec3(0.0, 0.8, 0.6)].map(encode_normal).map(|[x, y, z]| [x, y, z, 255]);
        let source = image(uvec2(2, 1), TextureFormat::Rgba8UnormSrgb, bytes.concat());
        let data = bevy::tasks::block_on(convert(&Texels::of(&source).unwrap(), MapKind::Normals)).data.unwrap();

        let smallest = [data[8], data[9], data[10]];
        assert!(((read_unorm([data[8], data[9], data[10], 0]).xyz() * 2.0 - 1.0).length() - 1.0).abs() < 0.01);
        assert!(decode_normal(smallest).angle_between(vec3(0.4, 0.4, 0.6)) < 0.01);
    }
}
