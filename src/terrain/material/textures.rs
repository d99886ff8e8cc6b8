//! Packs the layers' maps into two texture arrays, off the main thread.

use bevy::{
    image::ImageSampler,
    prelude::*,
    render::{
        render_resource::{TextureFormat, TextureViewDescriptor, TextureViewDimension},
        renderer::RenderAdapterInfo,
    },
    tasks::{AsyncComputeTaskPool, Task, futures::check_ready},
};

use crate::{
    gpu::losses::DeviceLosses,
    maps::{
        mips::{mipmapped, read_srgb, read_unorm, tiling_sampler, write_srgb, write_unorm},
        texels::Texels,
        watch::{ImageWatcher, is_loading, report_unusable},
    },
    tangent::Green,
    terrain::{
        components::{Terrain, TerrainLayer, TerrainLayers, TerrainStatus},
        schedule::TerrainState,
    },
};

const MAX_SIDE: u32 = 1024;

/// One layer's colour, height, normal and roughness maps.
type Maps<T> = ([Option<T>; 4], Green);

#[derive(Component, Default)]
pub(super) struct LayerTextures {
    /// Colour and height; normal and roughness. Nothing while no layer has a map.
    pub arrays: Option<(Handle<Image>, Handle<Image>)>,
    /// The images that `arrays`, or the task, are made from.
    sources: Vec<Maps<AssetId<Image>>>,
    device_losses: u32,
    /// Whether the ground had loaded a frame ago.
    was_loaded: bool,
    task: Option<Task<[Image; 2]>>,
}

fn maps_of(layer: &TerrainLayer) -> [Option<AssetId<Image>>; 4] {
    [&layer.color_map, &layer.height_map, &layer.normal_map, &layer.roughness_map]
        .map(|map| map.as_ref().map(Handle::id))
}

pub(super) fn prepare_textures(
    mut terrains: Query<(&TerrainLayers, &mut LayerTextures, &mut TerrainStatus), With<Terrain>>,
    mut images: ResMut<Assets<Image>>,
    mut watcher: ImageWatcher,
    state: Res<State<TerrainState>>,
    (server, adapter, losses): (Res<AssetServer>, Res<RenderAdapterInfo>, Res<DeviceLosses>),
) {
    let modified = watcher.news().modified;
    for (layers, mut textures, mut status) in &mut terrains {
        if layers.layers.len() > TerrainLayers::MAX {
            warn_once!("a terrain has more than {} layers; the rest are left out", TerrainLayers::MAX);
        }
        let named = || layers.used().iter().flat_map(maps_of).flatten();
        let waiting = named().any(|id| !images.contains(id) && is_loading(&server, id));
        let loaded = |id: Option<AssetId<Image>>| id.filter(|&id| images.contains(id));
        let sources: Vec<_> = layers.used().iter().map(|layer| (maps_of(layer).map(loaded), layer.green)).collect();
        let wanted = sources.clone();
        if named().any(|id| modified.contains(&id)) || textures.device_losses != losses.count() {
            textures.sources.clear();
        }

        // A task is let finish, or an image that changes in every frame would never show.
        if !waiting && textures.task.is_none() && sources != textures.sources {
            let copy = |id: Option<AssetId<Image>>| {
                let id = id?;
                Texels::of(images.get(id)?)
                    .inspect_err(|cause| report_unusable(&server, id, cause))
                    .ok()
                    .map(Texels::into_owned)
            };
            let copies: Vec<_> = sources.iter().map(|(maps, green)| (maps.map(copy), *green)).collect();
            let largest = copies.iter().flat_map(|(maps, _)| maps).flatten().map(|map| map.size.max_element()).max();
            textures.task = largest.map(|side| AsyncComputeTaskPool::get().spawn(async move { pack(&copies, side) }));
            textures.arrays.take_if(|_| largest.is_none());
            (textures.sources, textures.device_losses) = (sources, losses.count());
        }
        if let Some(arrays) = textures.task.as_mut().and_then(check_ready) {
            textures.arrays = Some(
                arrays
                    .map(|array| {
                        images.add(Image { sampler: ImageSampler::Descriptor(tiling_sampler(&adapter)), ..array })
                    })
                    .into(),
            );
            textures.task = None;
        }
        let is_outdated = textures.sources != wanted;
        let maps_pending = *state.get() != TerrainState::Off && (waiting || textures.task.is_some() || is_outdated);
        // Maps that change once the terrain has loaded do not bring a loading screen back.
        let lacks_maps = waiting || (textures.task.is_some() && textures.arrays.is_none());
        let first_maps_pending = maps_pending && lacks_maps && (status.first_maps_pending || !textures.was_loaded);
        textures.was_loaded = status.loaded;
        let report = TerrainStatus { maps_pending, first_maps_pending, ..status.clone() };
        status.set_if_neq(report);
    }
}

fn pack(layers: &[Maps<Texels>], largest_side: u32) -> [Image; 2] {
    let size = UVec2::splat(largest_side.min(MAX_SIDE).next_power_of_two());
    let colors = layers.iter().map(|([color, height, ..], _)| {
        let texel = |at| {
            let color = resample(color, size, at, Texels::color).unwrap_or(Vec4::ONE);
            color.with_w(resample(height, size, at, Texels::get).map_or(0.5, |height| height.x))
        };
        mipmapped(size, TextureFormat::Rgba8UnormSrgb, texel, read_srgb, write_srgb)
    });
    let normals = layers.iter().map(|([.., normal, roughness], green)| {
        let texel = |at| {
            let normal = resample(normal, size, at, |map, at| map.normal(at).extend(0.0)).unwrap_or(Vec4::Z);
            let roughness = resample(roughness, size, at, Texels::get).map_or(1.0, |texel| texel.y);
            vec4(normal.x * 0.5 + 0.5, normal.y * green.sign() * 0.5 + 0.5, roughness, 1.0)
        };
        mipmapped(size, TextureFormat::Rgba8Unorm, texel, read_unorm, write_unorm)
    });
    [stack(colors), stack(normals)]
}

/// The average of the part of `map` that one texel of an image of `size` covers.
fn resample<'a>(
    map: &Option<Texels<'a>>,
    size: UVec2,
    at: UVec2,
    read: impl Fn(&Texels<'a>, UVec2) -> Vec4,
) -> Option<Vec4> {
    let map = map.as_ref()?;
    let first = at * map.size / size;
    let end = ((at + 1) * map.size / size).max(first + 1);
    let covered = (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| uvec2(x, y)));
    Some(covered.map(|at| read(map, at)).sum::<Vec4>() / (end - first).element_product() as f32)
}

fn stack(layers: impl Iterator<Item = Image>) -> Image {
    let stacked = layers.reduce(|mut array, layer| {
        array.data.get_or_insert_default().extend(layer.data.unwrap_or_default());
        array.texture_descriptor.size.depth_or_array_layers += 1;
        array
    });
    let view = TextureViewDescriptor { dimension: Some(TextureViewDimension::D2Array), ..default() };
    Image { texture_view_descriptor: Some(view), ..stacked.unwrap_or_default() }
}
