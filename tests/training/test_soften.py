import numpy as np

from humanseg.core.cloud import CloudShape, make_cloud
from humanseg.core.surface import prepare_surface
from humanseg.inference.model import SHIPPED, load_model
from humanseg.training.soften import soften


def test_only_the_label_logits_are_divided(tmp_path, sample_person):
    soften(SHIPPED, tmp_path / "soft.onnx", 2.0)
    cloud = make_cloud(prepare_surface(sample_person.vertices, sample_person.faces).surface, CloudShape())
    before, after = (load_model(path)(cloud, np.eye(3)[None]) for path in (SHIPPED, tmp_path / "soft.onnx"))
    for name, divisor in (("parts", 2), ("body", 2), ("joints", 1)):
        np.testing.assert_allclose(after[name], before[name] / divisor, atol=1e-4)
