"""A script that starts Blender's GPU module, and so fails or crashes where that cannot be done."""

NO_GL = (
    "Blender cannot draw on this machine: it found no working OpenGL. With no graphics card, install EGL and Mesa's "
    "software driver (Debian and Ubuntu: apt install libegl1 libegl-mesa0 libgl1-mesa-dri; "
    "Fedora: dnf install mesa-libEGL mesa-dri-drivers)"
)

if __name__ == "__main__":
    import bpy
    import gpu

    if hasattr(gpu, "init"):
        gpu.init()
    else:
        scene = bpy.data.scenes[0]
        bpy.data.batch_remove([obj for obj in bpy.data.objects if obj != scene.camera])
        scene.render.engine = "BLENDER_WORKBENCH"
        scene.render.resolution_x = scene.render.resolution_y = 4
        scene.display.render_aa = "OFF"
        bpy.ops.render.render()
    gpu.types.GPUTexture((1, 1), format="RGBA8")
