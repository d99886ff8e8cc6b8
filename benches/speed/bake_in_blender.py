"""Bakes detailed.obj onto simple.obj three times with Cycles. Writes normal.png, and the bakes' times to `seconds`.

Arguments, after Blender's own and `--`: the map's side and the cage's extrusion.
"""

import sys
import time
from pathlib import Path

import bpy


def load(name: str) -> bpy.types.Object:
    bpy.ops.wm.obj_import(filepath=str(Path(name).resolve()))
    return bpy.context.selected_objects[0]


def timed_bake(cage: float) -> float:
    start = time.perf_counter()
    bpy.ops.object.bake(
        type="NORMAL", use_selected_to_active=True, cage_extrusion=cage, max_ray_distance=2 * cage, margin=16
    )
    return time.perf_counter() - start


def main(side: int, cage: float) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.samples = 4
    scene.cycles.use_denoising = False
    detailed, simple = load("detailed.obj"), load("simple.obj")

    image = bpy.data.images.new("normal", side, side, is_data=True)
    material = bpy.data.materials.new("baked")
    material.use_nodes = True
    target = material.node_tree.nodes.new("ShaderNodeTexImage")
    target.image = image
    material.node_tree.nodes.active = target
    simple.data.materials.append(material)
    detailed.select_set(True)
    bpy.context.view_layer.objects.active = simple

    Path("seconds").write_text(" ".join(str(timed_bake(cage)) for _ in range(3)))
    image.filepath_raw = str(Path("normal.png").resolve())
    image.file_format = "PNG"
    image.save()


main(int(sys.argv[-2]), float(sys.argv[-1]))
