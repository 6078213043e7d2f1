"""Export and Import Labels. Each imports its work when it runs, so that SciPy does not slow Blender's start."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Operator

from .jobs import UNSAVED, Action, NeedsConsent
from .person_operators import Discards, selected_person
from .scene_mesh import object_mode, read_objects
from .settings import shown_kind

_SCENE_FORMATS = (".glb", ".fbx", ".usdz")
_FORMATS = (
    (".glb", "glTF (.glb)", "For game engines and the web"),
    (".fbx", "FBX (.fbx)", "For game engines and other 3D programs"),
    (".usdz", "USD (.usdz)", "For film pipelines"),
    (".ply", "PLY (.ply)", "The posed mesh in the parts' colours, with an id on each vertex"),
    (".npz", "Labels (.npz)", "Arrays for Python, which Import Labels reads back"),
    (".json", "Labels (.json)", "The same arrays as text"),
)
_CARRIERS = (
    ("ATTRIBUTE", "Attribute", "An id on each vertex, or in FBX a colour, with the names as a custom property"),
    ("MATERIALS", "Materials", "A material for each part, which keeps the part's textures"),
    ("OBJECTS", "Objects", "An object for each part"),
    ("BONES", "Bones", "A bone for each group, so that the groups survive. They replace any other skeleton"),
)


class HUMANSEG_OT_export_labels(Action, Operator):
    """Export the selected person in a form that keeps their labels"""

    bl_idname = "humanseg.export_labels"
    bl_label = "Export"

    filepath: StringProperty(subtype="FILE_PATH")  # type: ignore[valid-type]
    check_existing: BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]
    format: EnumProperty(  # type: ignore[valid-type]
        name="Format", description="Sets the file's suffix, which decides what is written", items=_FORMATS
    )
    carrier: EnumProperty(name="Parts As", description="What holds the labels", items=_CARRIERS)  # type: ignore[valid-type]

    def invoke(self, context: Context, event: Event) -> set[str]:
        if not self.interactive():
            return self.execute(context)
        name = bpy.path.clean_name(context.active_object.name if context.active_object else "person")
        folder = Path(self.filepath or bpy.data.filepath or Path.home() / "untitled").parent
        self.filepath = str(folder / f"{name}_parts{self.format}")
        self._format = self.format
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """Keep the format and the suffix in step, whichever the user changed."""
        path, before = Path(self.filepath), self.filepath
        suffix = ".usdz" if path.suffix.lower().startswith(".usd") else path.suffix.lower()
        known = suffix in (item[0] for item in _FORMATS)
        if known and self.format == self._format:
            self.format = suffix
        elif path.name and not path.is_dir():
            self.filepath = str(path.with_suffix("") if known else path) + self.format
        self._format = self.format
        return self.filepath != before

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "format")
        if self.format in _SCENE_FORMATS:
            layout.prop(self, "carrier")
            if self.carrier == "BONES":
                layout.label(text="These replace any other skeleton.", icon="INFO")

    def act(self, context: Context) -> str:
        from .export import export

        person, path = selected_person(context), Path(bpy.path.abspath(self.filepath))
        export(person, path.absolute(), self.carrier, shown_kind(context, person))
        return f"Exported {path.name}"


class HUMANSEG_OT_import_labels(Discards, Action, Operator):
    """Put the labels of an .npz or .json labels file on the selected person"""

    bl_idname = "humanseg.import_labels"
    bl_label = "Import Labels"

    filepath: StringProperty(subtype="FILE_PATH", options={"HIDDEN"})  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.npz;*.json", options=UNSAVED)  # type: ignore[valid-type]

    def invoke(self, context: Context, event: Event) -> set[str]:
        if self.question or not self.interactive():
            return Action.invoke(self, context, event)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Context) -> str:
        from .corrections import keep_corrections
        from .label_files import layers_from_file
        from .label_writer import write_labels

        objects, path = selected_person(context), Path(bpy.path.abspath(self.filepath))
        with object_mode():
            mesh = read_objects(objects)
            layers = layers_from_file(path, objects, mesh)
            if not self.discard_corrections and (lost := keep_corrections(objects, mesh, [])[1]):
                raise NeedsConsent(f"The file's labels would replace {lost}.", "Replace", "discard_corrections")
            write_labels(objects, mesh, layers, context.scene.humanseg.groups)
        self.leave_mode(context)
        context.scene.humanseg.show_colors = True
        return f"Labelled {len(mesh.vertices):,} vertices from {path.name}"


CLASSES = (HUMANSEG_OT_export_labels, HUMANSEG_OT_import_labels)
