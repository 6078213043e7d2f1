import numpy as np
import pytest

from humanseg.blender_addon.label_record import stored_layers
from humanseg.blender_addon.label_writer import linear_colours
from humanseg.blender_addon.overlay import shown_colours
from humanseg.blender_addon.scene_mesh import positions
from humanseg.core.labels import SAPIENS_V1


@pytest.mark.parametrize("groups", ["HARD", "NONE"])
def test_a_mirrored_arm_has_the_other_sides_colour(addon, sheet, give_labels, groups):
    obj, labels = sheet
    obj.modifiers.new("Mirror", "MIRROR")
    obj.modifiers.new("Subdivision", "SUBSURF")
    give_labels([obj], labels, groups)
    mesh = obj.evaluated_get(addon.context.evaluated_depsgraph_get()).data
    colours, x = shown_colours(obj, mesh, stored_layers(obj)["PARTS"]), positions(mesh)[:, 0]
    for middle, part in ((0.5, "left_arm"), (-0.5, "right_arm"), (-0.1, "hair")):
        assert np.allclose(colours[np.abs(x - middle) < 0.1], linear_colours(SAPIENS_V1)[SAPIENS_V1.id(part)])
