"""The add-on's preferences: where the image model for Refine with Views is kept."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import AddonPreferences, Context

from ..core.errors import HumansegError
from ..inference import backbone

_PACKAGE = __name__.rsplit(".", 2)[0]


class HumansegPreferences(AddonPreferences):
    bl_idname = _PACKAGE

    folder: StringProperty(  # type: ignore[valid-type]
        name="Image Model Folder",
        description=f"The folder that holds DINOv2's {backbone.FILE}. Empty for your cache folder",
        subtype="DIR_PATH",
    )

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.prop(self, "folder")
        if path := backbone.find(backbone_folder()):
            layout.label(text=f"Refine with Views uses {path}", icon="CHECKMARK")
        else:
            layout.label(text=f"Refine with Views asks before it downloads {backbone.MEGABYTES} MB.", icon="INFO")
            layout.operator("wm.url_open", text="Get the File in a Browser", icon="URL").url = backbone.URL


def backbone_folder() -> Path | None:
    """The folder that the user chose, or None for the default."""
    addon = bpy.context.preferences.addons.get(_PACKAGE)
    folder = addon.preferences.folder if addon and addon.preferences else ""
    return Path(bpy.path.abspath(folder)) if folder else None


def check_online() -> None:
    """Raise unless the user lets Blender use the network."""
    if not bpy.app.online_access:
        raise HumansegError(
            "Refine with Views needs a download, and Blender is offline: turn on Preferences > System > Network > "
            f"Allow Online Access, or save {backbone.URL} in {backbone_folder() or backbone.cache_folder()}"
        )
