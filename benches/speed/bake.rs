//! Baking a detailed mesh, beside Blender's Cycles.

use std::{fmt::Write, path::Path, process::Command};

use bevy::{mesh::VertexAttributeValues, prelude::*};
use bevy_relief::tangent::{BakedMaps, MeshBake};

use crate::{
    Row, median,
    rig::{bumpy, degrees, pixels},
    seconds,
};

const SIDE: u32 = 2048;
/// Both bakers get the same rays.
const CAGE: f32 = 0.1;

/// The median time of three bakes, and one's result.
fn bake(detailed: &Mesh) -> (f64, BakedMaps) {
    let settings = MeshBake::default().with_size(UVec2::splat(SIDE)).with_cage(CAGE).with_depth(CAGE);
    let mut baked = None;
    let times = [(); 3].map(|()| seconds(|| baked = settings.bake([detailed], [bumpy::simple()]).ok()));
    (median(times), baked.unwrap())
}

pub fn against_blender() -> Row {
    let detailed = bumpy::mesh(1_000_000);
    let folder = tempfile::tempdir().unwrap();
    write_obj(&detailed, &folder.path().join("detailed.obj"));
    write_obj(&bumpy::simple(), &folder.path().join("simple.obj"));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/bake_in_blender.py");
    let blender = Command::new("blender")
        .args(["--background", "--factory-startup", "--python-exit-code", "1", "--python", script, "--"])
        .args([SIDE.to_string(), CAGE.to_string()])
        .current_dir(&folder)
        .output();
    let Ok(output) = blender else { return (f64::NAN, "`blender` is not installed".into()) };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let times = std::fs::read_to_string(folder.path().join("seconds")).unwrap();
    let theirs = median(times.split_whitespace().map(|time| time.parse().unwrap()));
    let their_map = image::open(folder.path().join("normal.png")).unwrap().into_rgb32f();

    let (ours, baked) = bake(&detailed);
    let angle = |at: UVec2| {
        let own = baked.normal_map.get_color_at(at.x, at.y).unwrap().to_linear().to_vec3();
        f64::from(degrees(2.0 * own - 1.0, 2.0 * Vec3::from(their_map[(at.x, at.y)].0) - 1.0))
    };
    // Each baker fills the gaps its own way.
    let covered: Vec<_> = pixels(UVec2::splat(SIDE)).filter(|&at| is_covered(at)).map(angle).collect();
    let mean = covered.iter().sum::<f64>() / covered.len() as f64;
    (theirs / ours, format!("{ours:.2} s against {theirs:.2} s; the maps differ by {mean:.2}° on average"))
}

/// Each triangle of the simple sphere's caps covers half of its cell in the map.
fn is_covered(texel: UVec2) -> bool {
    let cells = (texel.as_vec2() + 0.5) / SIDE as f32 * vec2(18.0, 15.0);
    let diagonal = cells.fract().element_sum();
    (cells.y >= 1.0 || diagonal > 1.0) && (cells.y <= 14.0 || diagonal < 1.0)
}

fn write_obj(mesh: &Mesh, path: &Path) {
    // Blender shades flat unless it is told otherwise.
    let mut text = String::from("s 1\n");
    for (kind, attribute) in [("v", Mesh::ATTRIBUTE_POSITION), ("vn", Mesh::ATTRIBUTE_NORMAL)] {
        for [x, y, z] in mesh.attribute(attribute).unwrap().as_float3().unwrap() {
            writeln!(text, "{kind} {x} {y} {z}").unwrap();
        }
    }
    let uvs = match mesh.attribute(Mesh::ATTRIBUTE_UV_0) {
        Some(VertexAttributeValues::Float32x2(uvs)) => &uvs[..],
        _ => &[],
    };
    uvs.iter().for_each(|[u, v]| writeln!(text, "vt {u} {}", 1.0 - v).unwrap());
    let corner = |at: usize| if uvs.is_empty() { format!("{at}//{at}") } else { format!("{at}/{at}/{at}") };
    let corners: Vec<_> = mesh.indices().unwrap().iter().map(|index| corner(index + 1)).collect();
    corners.chunks(3).for_each(|triangle| writeln!(text, "f {}", triangle.join(" ")).unwrap());
    std::fs::write(path, text).unwrap();
}

pub fn tenfold_triangles() -> Row {
    let [usual, large] = [1_000_000, 10_000_000].map(|triangles| bake(&bumpy::mesh(triangles)).0);
    (large / usual, format!("a million: {usual:.2} s; ten million: {large:.2} s"))
}
