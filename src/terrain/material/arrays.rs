//! Makes one texture array of many maps.

use std::sync::Arc;

use bevy::{
    asset::RenderAssetUsages,
    prelude::*,
    render::render_resource::{TextureFormat, TextureViewDescriptor, TextureViewDimension},
};

use crate::{
    background,
    maps::{
        compressed::Compressed,
        mips::{mipmapped, read_srgb, read_unorm, write_srgb, write_unorm},
        texels::{MapError, Texels, image, to_u8},
    },
    terrain::components::GroundTexture,
};

/// Larger maps are scaled down, so that 32 layers do not use up a GPU.
const MAX_ARRAY_BYTES: u64 = 1 << 30;

/// A copy of a map, for a task.
#[derive(Clone)]
pub(super) enum Map {
    Plain(Arc<Texels<'static>>),
    /// With its name, for messages.
    Compressed(Arc<Compressed<'static>>, String),
    /// With its index among [`GroundTexture::maps`].
    Generated(GroundTexture, usize),
}

impl Map {
    pub fn of(image: &Image, name: String) -> Result<Self, MapError> {
        if image.is_compressed() {
            return Ok(Self::Compressed(Arc::new(Compressed::of(image)?.into_owned()), name));
        }
        Ok(Self::Plain(Arc::new(Texels::of(image)?.into_owned())))
    }

    pub fn compressed(&self) -> Option<&Compressed<'static>> {
        if let Self::Compressed(map, _) = self { Some(map) } else { None }
    }

    fn size(&self) -> UVec2 {
        match self {
            Self::Compressed(map, _) => map.size,
            _ => self.texels().map_or(UVec2::ONE, |texels| texels.size),
        }
    }

    fn texels(&self) -> Option<Arc<Texels<'static>>> {
        match self {
            Self::Plain(texels) => Some(texels.clone()),
            Self::Generated(texture, index) => texture.maps().get(*index).cloned(),
            Self::Compressed(map, name) => {
                map.decoded(0).inspect_err(|cause| error!("the map {name} is left out: {cause}")).ok().map(Arc::new)
            }
        }
    }
}

/// The one or two maps that a slice of an array is made of.
#[derive(Clone)]
pub(super) enum Slice {
    ColorAndHeight(Option<Map>, Option<Map>),
    NormalAndRoughness(Option<Map>, Option<Map>),
    /// A picture with its own alpha.
    Picture(Map),
    /// One channel of a map.
    Grey(Map, usize),
}

/// What a GPU and the terrain allow.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub features: wgpu::Features,
    pub side: u32,
}

impl Slice {
    fn maps(&self) -> impl Iterator<Item = &Map> {
        let maps = match self {
            Self::ColorAndHeight(first, second) | Self::NormalAndRoughness(first, second) => {
                [first, second].map(Option::as_ref)
            }
            Self::Picture(map) | Self::Grey(map, _) => [Some(map), None],
        };
        maps.into_iter().flatten()
    }

    async fn uncompressed(&self, size: UVec2) -> Image {
        let texels = |map: &Option<Map>| map.as_ref().and_then(Map::texels);
        match self {
            Self::ColorAndHeight(color, height) => {
                let [color, height] = [color, height].map(texels);
                let texel = |at| {
                    let color = resample(&color, size, at, Texels::color).unwrap_or(Vec4::ONE);
                    color.with_w(resample(&height, size, at, Texels::get).map_or(0.5, |height| height.x))
                };
                mipmapped(size, TextureFormat::Rgba8UnormSrgb, texel, read_srgb, write_srgb).await
            }
            Self::NormalAndRoughness(normal, roughness) => {
                let [normal, roughness] = [normal, roughness].map(texels);
                let texel = |at| {
                    let normal = resample(&normal, size, at, |map, at| map.normal(at).extend(0.0)).unwrap_or(Vec4::Z);
                    let roughness = resample(&roughness, size, at, Texels::get).map_or(1.0, |texel| texel.y);
                    vec4(normal.x * 0.5 + 0.5, normal.y * 0.5 + 0.5, roughness, 1.0)
                };
                mipmapped(size, TextureFormat::Rgba8Unorm, texel, read_unorm, write_unorm).await
            }
            Self::Picture(map) => {
                let map = map.texels();
                let texel = |at| resample(&map, size, at, Texels::color).unwrap_or(Vec4::ZERO);
                mipmapped(size, TextureFormat::Rgba8UnormSrgb, texel, read_srgb, write_srgb).await
            }
            Self::Grey(map, channel) => {
                let map = map.texels();
                let texel =
                    |at| Vec4::splat(resample(&map, size, at, Texels::get).map_or(1.0, |texel| texel[*channel]));
                mipmapped(size, TextureFormat::R8Unorm, texel, |[byte]| read_unorm([byte; 4]), |texel| [to_u8(texel.x)])
                    .await
            }
        }
    }
}

/// Nothing if there are no slices. They must be of one variant, and `kind` names them in messages.
pub(super) async fn array_of(slices: Vec<Slice>, kind: &str, limits: Limits) -> Option<Image> {
    let first = slices.first()?;
    let maps: Vec<_> = slices.iter().flat_map(Slice::maps).collect();
    if maps.iter().any(|map| map.compressed().is_some()) {
        let is_color = matches!(first, Slice::ColorAndHeight(..) | Slice::Picture(_));
        match kept_compressed(&maps, is_color, limits) {
            Ok(array) if array.texture_descriptor.mip_level_count == 1 && array.size().max_element() > 4 => {
                warn!("a terrain's compressed {kind} lack mipmaps, so they will shimmer in the distance");
                return Some(array);
            }
            Ok(array) => return Some(array),
            Err(cause) => warn!("a terrain's {kind} are not kept compressed, since {cause}"),
        }
    }

    for map in &maps {
        if let Map::Generated(texture, _) = map {
            texture.maps_with_pauses().await;
        }
    }
    let largest = maps.iter().map(|map| map.size()).fold(UVec2::ONE, UVec2::max);
    let is_tiled = !matches!(first, Slice::Picture(_));
    let wanted = if is_tiled { largest.map(u32::next_power_of_two) } else { largest };
    let mut size = wanted.min(UVec2::splat(limits.side));
    // Four bytes a texel, and a third more for the mipmaps.
    while size.as_u64vec2().element_product() * slices.len() as u64 * 16 / 3 > MAX_ARRAY_BYTES {
        size = (size / 2).max(UVec2::ONE);
    }
    if size != wanted {
        warn!("a terrain's {kind} are scaled down to {} x {} texels, to fit", size.x, size.y);
    }
    let tasks: Vec<_> =
        slices.into_iter().map(|slice| background::spawn(async move { slice.uncompressed(size).await })).collect();
    let mut images = Vec::new();
    for task in tasks {
        images.push(task.await);
    }
    stack(images)
}

/// Larger maps lose their first levels, so that all have the size of the smallest.
fn kept_compressed(maps: &[&Map], is_color: bool, limits: Limits) -> Result<Image, &'static str> {
    let maps: Vec<_> =
        maps.iter().map(|map| map.compressed()).collect::<Option<_>>().ok_or("some are not compressed")?;
    let format_of = |map: &Compressed| if is_color { map.format } else { map.format.remove_srgb_suffix() };
    let smallest = *maps.iter().min_by_key(|map| map.size.max_element()).ok_or("there are none")?;
    let format = format_of(smallest);
    if maps.iter().any(|map| format_of(map) != format) {
        return Err("they are not all of one format");
    }
    if !limits.features.contains(format.required_features()) {
        return Err("this GPU lacks their format");
    }

    let fits = |&level: &u32| smallest.size_at(level).max_element() <= limits.side;
    let level = (0..smallest.levels).find(fits).ok_or("they are too large")?;
    if !smallest.has_whole_blocks(level) {
        return Err("their size is not a whole number of blocks");
    }
    let size = smallest.size_at(level);
    let with_first_level = |map: &'_ &Compressed| (0..map.levels).find(|&level| map.size_at(level) == size);
    let firsts: Vec<_> =
        maps.iter().map(with_first_level).collect::<Option<_>>().ok_or("they have no size in common")?;
    let levels = maps.iter().zip(&firsts).map(|(map, first)| map.levels - first).min().unwrap_or(1);

    let slice = |(map, first): (&&Compressed, u32)| {
        let mut slice = image(size, format, map.bytes_of(first, levels).to_vec());
        slice.texture_descriptor.mip_level_count = levels;
        slice
    };
    stack(maps.iter().zip(firsts).map(slice)).ok_or("there are none")
}

/// What `map` has over one texel of an image of `size`.
fn resample<'a>(
    map: &Option<Arc<Texels<'a>>>,
    size: UVec2,
    at: UVec2,
    read: impl Fn(&Texels<'a>, UVec2) -> Vec4,
) -> Option<Vec4> {
    let map = &**map.as_ref()?;
    if map.size == size {
        return Some(read(map, at));
    }
    if map.size.cmple(size).all() {
        // Maps tile, so the blend wraps around.
        let point = (at.as_vec2() + 0.5) * map.size.as_vec2() / size.as_vec2() - 0.5 + map.size.as_vec2();
        let get = |x, y| read(map, (point.as_uvec2() + uvec2(x, y)) % map.size);
        let place = point.fract();
        return Some(get(0, 0).lerp(get(1, 0), place.x).lerp(get(0, 1).lerp(get(1, 1), place.x), place.y));
    }
    let on_map = |at: UVec2| (at.as_u64vec2() * map.size.as_u64vec2() / size.as_u64vec2()).as_uvec2();
    let first = on_map(at);
    let end = on_map(at + 1).max(first + 1);
    let covered = (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| uvec2(x, y)));
    Some(covered.map(|at| read(map, at)).sum::<Vec4>() / (end - first).element_product() as f32)
}

fn stack(slices: impl IntoIterator<Item = Image>) -> Option<Image> {
    let array = slices.into_iter().reduce(|mut array, slice| {
        array.data.get_or_insert_default().extend(slice.data.unwrap_or_default());
        array.texture_descriptor.size.depth_or_array_layers += 1;
        array
    })?;
    let view = TextureViewDescriptor { dimension: Some(TextureViewDimension::D2Array), ..default() };
    Some(Image { texture_view_descriptor: Some(view), asset_usage: RenderAssetUsages::RENDER_WORLD, ..array })
}
