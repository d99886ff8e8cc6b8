//! Keeps a terrain's textures in step with its layers and their images, off the main thread.

use bevy::{
    ecs::system::SystemParam,
    image::{ImageAddressMode, ImageSampler},
    platform::collections::HashSet,
    prelude::*,
    render::renderer::{RenderAdapterInfo, RenderDevice},
    tasks::{Task, futures::check_ready},
};

use super::{
    arrays::{Limits, Map, Slice, array_of},
    packing::{Packed, Source, Sources, pack, sources_of},
};
use crate::{
    background,
    gpu::losses::DeviceLosses,
    maps::{
        mips::tiling_sampler,
        watch::{ImageWatcher, is_loading, name_of, report_unusable},
    },
    terrain::{
        components::{Terrain, TerrainLayer, TerrainLayers, TerrainStatus},
        schedule::TerrainState,
    },
};

/// A texture, and the bytes that it takes.
pub(super) type Texture = (Handle<Image>, u64);

#[derive(Component, Default)]
pub(super) struct LayerTextures {
    layers: Job<HashSet<Sources>, Packed<Image>>,
    /// Nothing while no layer has a map.
    pub packed: Option<Packed<Texture>>,
    /// The slices that each layer shows now; see [`Packed::slices`].
    pub slices: Vec<IVec4>,
    picture: Job<Option<AssetId<Image>>, Option<Image>>,
    pub color_map: Option<Texture>,
    device_losses: u32,
    /// Whether the ground had loaded a frame ago.
    was_loaded: bool,
}

/// Something that a task makes anew whenever what it is made from changes.
struct Job<From, Made> {
    /// What the last task was started for. Nothing if those images have changed since.
    from: Option<From>,
    task: Option<Task<Made>>,
}

impl<From: Default, Made> Default for Job<From, Made> {
    fn default() -> Self {
        Self { from: Some(default()), task: None }
    }
}

impl<From: PartialEq, Made> Job<From, Made> {
    /// A task is let finish, or an image that changes in every frame would never show.
    fn should_start(&self, wanted: &From) -> bool {
        self.task.is_none() && self.from.as_ref() != Some(wanted)
    }

    fn is_done(&self, wanted: &From) -> bool {
        self.task.is_none() && self.from.as_ref() == Some(wanted)
    }

    fn take_finished(&mut self) -> Option<Made> {
        self.task.as_mut().and_then(check_ready).inspect(|_| self.task = None)
    }
}

#[derive(SystemParam)]
pub(super) struct Workshop<'w> {
    images: ResMut<'w, Assets<Image>>,
    server: Res<'w, AssetServer>,
    adapter: Res<'w, RenderAdapterInfo>,
    device: Res<'w, RenderDevice>,
}

impl Workshop<'_> {
    fn limits(&self) -> Limits {
        Limits { features: self.device.features(), side: self.device.limits().max_texture_dimension_2d }
    }

    fn copy(&self, source: Source) -> Option<Map> {
        match source {
            Source::Generated(texture, index) => Some(Map::Generated(texture, index)),
            Source::Image(id) => Map::of(self.images.get(id)?, name_of(&self.server, id))
                .inspect_err(|cause| report_unusable(&self.server, id, cause))
                .ok(),
        }
    }

    fn upload(&mut self, image: Image, address_mode: ImageAddressMode) -> Texture {
        let mut sampler = tiling_sampler(&self.adapter);
        sampler.set_address_mode(address_mode);
        let bytes = image.data.as_ref().map_or(0, Vec::len) as u64;
        (self.images.add(Image { sampler: ImageSampler::Descriptor(sampler), ..image }), bytes)
    }
}

impl LayerTextures {
    /// Returns whether they are up to date.
    fn follow_layers(&mut self, layers: &[TerrainLayer], may_start: bool, workshop: &mut Workshop) -> bool {
        let sources: Vec<_> = layers.iter().map(|layer| sources_of(layer, |id| workshop.images.contains(id))).collect();
        // As a set, so that reordering layers packs nothing again.
        let wanted: HashSet<_> = sources.iter().copied().filter(|sources| *sources != [None; 4]).collect();
        if may_start && self.layers.should_start(&wanted) {
            let distinct: HashSet<_> = sources.iter().flatten().flatten().copied().collect();
            let maps = distinct.into_iter().filter_map(|source| Some((source, workshop.copy(source)?))).collect();
            let task = background::spawn(pack(sources.clone(), maps, workshop.limits()));
            self.layers = Job { from: Some(wanted.clone()), task: Some(task) };
        }
        if let Some(Packed { arrays, slices, is_merged, roughness_channel }) = self.layers.take_finished() {
            let arrays = arrays.map(|array| array.map(|array| workshop.upload(array, ImageAddressMode::Repeat)));
            let has_any = arrays.iter().any(Option::is_some);
            self.packed = has_any.then_some(Packed { arrays, slices, is_merged, roughness_channel });
        }

        // A layer whose new maps are not packed yet keeps those that lay in its place.
        let packed = self.packed.as_ref().map_or(&[][..], |packed| &packed.slices);
        let slices_of = |(index, sources): (usize, &Sources)| {
            let found = packed.iter().find(|(known, _)| known == sources).or(packed.get(index));
            found.filter(|_| *sources != [None; 4]).map_or(IVec4::NEG_ONE, |(_, slices)| *slices)
        };
        self.slices = sources.iter().enumerate().map(slices_of).collect();
        self.layers.is_done(&wanted)
    }

    /// Returns whether it is up to date.
    fn follow_color_map(&mut self, map: Option<&Handle<Image>>, may_start: bool, workshop: &mut Workshop) -> bool {
        let wanted = map.map(Handle::id).filter(|&id| workshop.images.contains(id));
        if may_start && self.picture.should_start(&wanted) {
            let slices = wanted.and_then(|id| workshop.copy(Source::Image(id))).map(Slice::Picture);
            let task = array_of(slices.into_iter().collect(), "colour map's texels", workshop.limits());
            self.picture = Job { from: Some(wanted), task: Some(background::spawn(task)) };
        }
        if let Some(picture) = self.picture.take_finished() {
            self.color_map = picture.map(|picture| workshop.upload(picture, ImageAddressMode::ClampToEdge));
        }
        self.picture.is_done(&wanted)
    }

    fn bytes(&self) -> u64 {
        let arrays = self.packed.iter().flat_map(|packed| packed.arrays.iter().flatten());
        arrays.chain(&self.color_map).map(|(_, bytes)| bytes).sum()
    }
}

pub(super) fn prepare_textures(
    mut terrains: Query<(&TerrainLayers, &mut LayerTextures, &mut TerrainStatus), With<Terrain>>,
    mut workshop: Workshop,
    mut watcher: ImageWatcher,
    state: Res<State<TerrainState>>,
    losses: Res<DeviceLosses>,
) {
    let modified = watcher.news().modified;
    for (layers, mut textures, mut status) in &mut terrains {
        if layers.layers.len() > TerrainLayers::CAPACITY {
            warn_once!("a terrain has more than {} layers; the rest are left out", TerrainLayers::CAPACITY);
        }
        let layer_maps = || layers.used().iter().flat_map(TerrainLayer::maps).flatten();
        let is_lost = std::mem::replace(&mut textures.device_losses, losses.count()) != losses.count();
        if is_lost || layer_maps().any(|map| modified.contains(&map.id())) {
            textures.layers.from = None;
        }
        if is_lost || layers.color_map.iter().any(|map| modified.contains(&map.id())) {
            textures.picture.from = None;
        }
        let is_on_its_way =
            |map: &Handle<Image>| !workshop.images.contains(map) && is_loading(&workshop.server, map.id());
        let waiting = layer_maps().chain(&layers.color_map).any(is_on_its_way);
        let has_layers = textures.follow_layers(layers.used(), !waiting, &mut workshop);
        let has_color_map = textures.follow_color_map(layers.color_map.as_ref(), !waiting, &mut workshop);

        let maps_pending = *state.get() != TerrainState::Off && (waiting || !has_layers || !has_color_map);
        // Maps that change once the terrain has loaded do not bring a loading screen back.
        let lacks_maps =
            waiting || (!has_layers && textures.packed.is_none()) || (!has_color_map && textures.color_map.is_none());
        let first_maps_pending = maps_pending && lacks_maps && (status.first_maps_pending || !textures.was_loaded);
        textures.was_loaded = status.loaded;
        let report =
            TerrainStatus { maps_pending, first_maps_pending, texture_bytes: textures.bytes(), ..status.clone() };
        status.set_if_neq(report);
    }
}
