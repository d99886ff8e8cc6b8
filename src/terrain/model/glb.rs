//! Writes one mesh with a normal map as binary glTF 2.0.

use bevy::{
    mesh::{Indices, VertexAttributeValues},
    prelude::*,
};
use gltf::binary::{Glb, Header};
use serde_json::{Map, Value, json};

use crate::mesh_bake::{BakeError, to_png};

// OpenGL's numbers, which glTF keeps.
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const LINEAR: u32 = 9729;
const LINEAR_MIPMAP_LINEAR: u32 = 9987;
const CLAMP_TO_EDGE: u32 = 33071;
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    views: Vec<Value>,
}

impl Buffer {
    /// Returns the number of the new view.
    fn add(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let mut view = json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len() });
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.views.push(view);
        self.bytes.extend(bytes);
        self.views.len() - 1
    }
}

pub(super) fn encode(mesh: &Mesh, normal_map: &Image) -> Result<Vec<u8>, BakeError> {
    let (mut buffer, mut accessors, mut attributes) = (Buffer::default(), Vec::new(), Map::new());
    for (name, attribute, kind) in [
        ("POSITION", Mesh::ATTRIBUTE_POSITION, "VEC3"),
        ("NORMAL", Mesh::ATTRIBUTE_NORMAL, "VEC3"),
        ("TANGENT", Mesh::ATTRIBUTE_TANGENT, "VEC4"),
        ("TEXCOORD_0", Mesh::ATTRIBUTE_UV_0, "VEC2"),
    ] {
        let Some(values) = mesh.attribute(attribute) else { continue };
        let view = buffer.add(values.get_bytes(), Some(ARRAY_BUFFER));
        let mut accessor = json!({ "bufferView": view, "componentType": FLOAT, "count": values.len(), "type": kind });
        if let ("POSITION", VertexAttributeValues::Float32x3(points)) = (name, values) {
            let points = || points.iter().copied().map(Vec3::from);
            accessor["min"] = points().fold(Vec3::MAX, Vec3::min).to_array().into();
            accessor["max"] = points().fold(Vec3::MIN, Vec3::max).to_array().into();
        }
        attributes.insert(name.into(), accessors.len().into());
        accessors.push(accessor);
    }
    let indices: Vec<_> = mesh.indices().into_iter().flat_map(Indices::iter).map(|index| index as u32).collect();
    let view = buffer.add(bytemuck::cast_slice(&indices), Some(ELEMENT_ARRAY_BUFFER));
    accessors
        .push(json!({ "bufferView": view, "componentType": UNSIGNED_INT, "count": indices.len(), "type": "SCALAR" }));
    // Last, since only its length is no multiple of four.
    let image = buffer.add(&to_png(normal_map)?, None);

    let document = json!({
        "asset": { "version": "2.0", "generator": "bevy_relief" },
        "scene": 0,
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "name": "Terrain", "mesh": 0 }],
        "meshes": [{
            "name": "Terrain",
            "primitives": [{ "attributes": attributes, "indices": accessors.len() - 1, "material": 0 }],
        }],
        "materials": [{
            "name": "Ground",
            "pbrMetallicRoughness": { "baseColorFactor": [0.4, 0.4, 0.4, 1.0], "metallicFactor": 0.0 },
            "normalTexture": { "index": 0 },
        }],
        "textures": [{ "source": 0, "sampler": 0 }],
        "samplers": [{ "magFilter": LINEAR, "minFilter": LINEAR_MIPMAP_LINEAR, "wrapS": CLAMP_TO_EDGE, "wrapT": CLAMP_TO_EDGE }],
        "images": [{ "name": "Normals", "bufferView": image, "mimeType": "image/png" }],
        "accessors": accessors,
        "bufferViews": buffer.views,
        "buffers": [{ "byteLength": buffer.bytes.len() }],
    });
    // The writer works the header out itself.
    let header = Header { magic: *b"glTF", version: 2, length: 0 };
    let file = Glb { header, json: document.to_string().into_bytes().into(), bin: Some(buffer.bytes.into()) };
    file.to_vec().map_err(|error| BakeError::Encoding(error.to_string()))
}
