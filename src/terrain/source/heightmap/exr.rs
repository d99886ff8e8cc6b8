//! OpenEXR, with one channel or equal colours.

use std::io::Cursor;

use exr::{meta::MetaData, prelude::*};

use super::{Decoded, HeightmapError, Meaning, checked_size, refuse};

const MAX_CHANNELS: usize = 4;

pub(super) fn decode(bytes: &[u8]) -> std::result::Result<Decoded, HeightmapError> {
    let damaged = |error| refuse(format!("it is truncated or not an EXR that can be read: {error}"));
    for header in MetaData::read_from_buffered(bytes, false).map_err(damaged)?.headers {
        checked_size(header.layer_size.width() as u64, header.layer_size.height() as u64)?;
        if header.channels.list.len() > MAX_CHANNELS {
            return Err(refuse(format!("it has more than {MAX_CHANNELS} channels")));
        }
    }
    let reader = read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer().all_attributes();
    // Without `pedantic`, missing blocks would be read as zeros.
    let layer = reader.pedantic().non_parallel().from_buffered(Cursor::new(bytes)).map_err(damaged)?.layer_data;
    let size = checked_size(layer.size.width() as u64, layer.size.height() as u64)?;

    let all = &layer.channel_data.list;
    let mut channels = all.iter().filter(|channel| all.len() == 1 || !channel.name.eq("A"));
    let first = channels.next().ok_or_else(|| refuse("it has no channels"))?;
    let bits =
        |channel: &AnyChannel<FlatSamples>| channel.sample_data.values_as_f32().map(f32::to_bits).collect::<Vec<_>>();
    if channels.any(|other| bits(other) != bits(first)) {
        return Err(refuse("its channels differ, so its heights are ambiguous: save it with one channel"));
    }
    Ok(Decoded {
        size,
        values: first.sample_data.values_as_f32().collect(),
        meaning: Meaning::Heights,
        cell_size: None,
    })
}
