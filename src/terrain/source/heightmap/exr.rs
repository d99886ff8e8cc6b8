//! OpenEXR, with one channel or equal colours. It is read block by block.

use bevy::math::{UVec2, uvec2};
use exr::{
    block::{UncompressedBlock, lines::LineRef, reader::ChunksReader},
    meta::attribute::{ChannelDescription, SampleType},
    prelude::f16,
};

use super::{Decoded, HeightmapError, Meaning, checked_size, format::Contents, pixels::Pixels, refuse};

const MAX_CHANNELS: usize = 16;

pub(super) fn decode(file: &mut dyn Contents) -> Result<Decoded, HeightmapError> {
    let damaged = |error| refuse(format!("it is truncated or not an EXR that can be read: {error}"));
    let reader = exr::block::read(file, true).map_err(damaged)?;
    let layer =
        reader.headers().iter().position(|header| !header.deep).ok_or_else(|| refuse("it holds only deep data"))?;
    let header = reader.headers()[layer].clone();
    let size = checked_size(header.layer_size.width() as u64, header.layer_size.height() as u64)?;
    if header.channels.list.len() > MAX_CHANNELS {
        return Err(refuse(format!("it has more than {MAX_CHANNELS} channels")));
    }

    let mut pixels = Pixels::new(size, None);
    let mut channels_agree = true;
    // Without `pedantic`, missing blocks would pass unnoticed.
    let blocks = reader.filter_chunks(true, |_, _, block| block.layer == layer && block.level == exr::math::Vec2(0, 0));
    let read_block = |_: &_, block: UncompressedBlock| {
        channels_agree &= set_block(&mut pixels, size, &block, &header.channels)?;
        Ok(())
    };
    blocks.and_then(|blocks| blocks.decompress_sequential(true, read_block)).map_err(damaged)?;
    if !channels_agree {
        return Err(refuse("its channels differ, so its heights are ambiguous: save it with one channel"));
    }
    Ok(Decoded { size, values: pixels.finish()?, meaning: Meaning::Heights, steps: None, place: None })
}

/// Blender puts a layer's name before each channel's, as in `Image.A`.
fn is_alpha(channel: &ChannelDescription) -> bool {
    channel.name.as_slice().rsplit(|&byte| byte == b'.').next() == Some(b"A")
}

/// Returns whether all its channels but alpha are the same.
fn set_block(
    pixels: &mut Pixels,
    size: UVec2,
    block: &UncompressedBlock,
    channels: &exr::meta::attribute::ChannelList,
) -> exr::error::Result<bool> {
    let mut agree = true;
    // The first channel of the row that is being read.
    let mut first: Option<(usize, Vec<f32>)> = None;
    for line in block.lines(channels) {
        let channel = &channels.list[line.location.channel];
        let (x, y) = (line.location.position.x(), line.location.position.y());
        let values = samples(&line, channel.sample_type)?;
        let places = (x as u32..size.x).map(|x| uvec2(x, y as u32)).filter(|at| at.y < size.y);
        if channels.list.len() > 1 && is_alpha(channel) {
            places.zip(values).filter(|&(_, alpha)| alpha == 0.0).for_each(|(at, _)| pixels.hide(at));
        } else if let Some((_, first)) = first.as_ref().filter(|(row, _)| *row == y) {
            agree &= first.iter().zip(&values).all(|(a, b)| a.to_bits() == b.to_bits());
        } else {
            places.zip(&values).for_each(|(at, &value)| pixels.set_grey(at, value));
            first = Some((y, values));
        }
    }
    Ok(agree)
}

fn samples(line: &LineRef, kind: SampleType) -> exr::error::Result<Vec<f32>> {
    match kind {
        SampleType::F16 => line.read_samples::<f16>().map(|sample| sample.map(f16::to_f32)).collect(),
        SampleType::F32 => line.read_samples::<f32>().collect(),
        SampleType::U32 => line.read_samples::<u32>().map(|sample| sample.map(|value| value as f32)).collect(),
    }
}
