//! What a terrain's number of layers costs.

use bevy::{prelude::*, render::render_resource::TextureFormat};
use bevy_relief::{
    prelude::*,
    terrain::{Band, BrushEffect},
};

use crate::{
    Row, frame_times,
    rig::{Rig, looking},
    terrain::{BAKED, move_camera, stage},
};

/// A copy of each map for each layer, so that none shares another's place in the cache.
fn textured(rig: &mut Rig, seed: u64) -> TerrainLayer {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut map = |middle: [u8; 4]| {
        let mut image = Image::new_target_texture(512, 512, TextureFormat::Rgba8UnormSrgb, None);
        image.data = Some((0..4 << 18).map(|index| middle[index % 4] + random.u8(..32)).collect());
        rig.add(image)
    };
    TerrainLayer::default().with_color_map(map([90, 110, 60, 220])).with_normal_map(map([112, 112, 220, 220]))
}

/// Half of the layers lie in bands of height, and the rest are painted in the same hundred dabs. With 32
/// there are four times as many bands, each with a quarter of the fade, so as many pixels lie on a border.
fn layered(count: usize) -> Rig {
    let (mut rig, _) = stage();
    let bands = count / 2;
    let layers: Vec<_> = (0..count)
        .map(|index| {
            let band = Band::above(index as f32 / bands as f32, 0.3 / bands as f32);
            textured(&mut rig, index as u64).with_heights(if index < bands { band } else { Band::NONE })
        })
        .collect();
    let terrain = Terrain::from_heightmap(rig.add(BAKED.clone()));
    let terrain = rig.spawn((terrain, TerrainLayers::new(layers)));
    move_camera(&mut rig, looking(vec3(0.0, 1300.0, 1500.0), vec3(0.0, 0.0, 0.0)));
    rig.frames(1);
    for dab in 0..100 {
        let center = vec3((dab % 10) as f32, 0.0, (dab / 10) as f32) * 200.0 - 900.0;
        let brush = Brush::new(BrushEffect::Paint(bands + dab % bands), center, 90.0);
        rig.editor(|editor| editor.apply(terrain, &brush)).unwrap();
    }
    rig.settle();
    rig
}

pub fn thirty_two_against_eight() -> Row {
    let mut rigs = [8, 32].map(layered);
    let triangles = rigs.each_mut().map(|rig| rig.run(|status: Single<&TerrainStatus>| status.triangles));
    let [eight, thirty_two] = frame_times(rigs.each_mut(), 41, |_, _| {});
    (
        thirty_two / eight,
        format!("{thirty_two:.2} ms a frame against {eight:.2} ms; {} and {} triangles", triangles[1], triangles[0]),
    )
}
