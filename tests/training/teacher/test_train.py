import numpy as np
import pytest
import torch
from PIL import Image

from humanseg.batch.teacher_pictures import VIEWS, draw_person
from humanseg.core.errors import HumansegError
from humanseg.core.labels import MISSING
from humanseg.inference import backbone
from humanseg.inference.teachers import load_teacher
from humanseg.training.teacher import train
from humanseg.training.teacher.network import Backbone

pytestmark = pytest.mark.skipif(not backbone.find(), reason="facebook/dinov2-small has not been downloaded")


@pytest.mark.filterwarnings("ignore")
def test_pictures_train_a_head_that_labelling_can_load(tmp_path, bare_assets, monkeypatch):
    monkeypatch.setattr(train, "BATCH", 3)
    draw_person(3, bare_assets, tmp_path)
    pictures = sorted(tmp_path.glob("*.png"))
    assert len(pictures) == len(VIEWS)
    for picture in pictures[3:]:
        picture.unlink()
    train.main([str(tmp_path), "-o", str(tmp_path / "teacher.onnx"), "--epochs", "40"])

    data = (tmp_path / "teacher.onnx").read_bytes()
    assert len(data) < 5e6 and b".py" not in data
    pixels = np.asarray(Image.open(pictures[0]))
    mask = pixels[..., 3] != MISSING
    probabilities = load_teacher(f"builtin:{tmp_path / 'teacher.onnx'}").parse(pixels[..., :3], mask, "")
    assert (probabilities.argmax(axis=1) == pixels[mask, 3]).mean() > 0.8

    (tmp_path / "teacher.onnx").write_bytes(data[:1000])
    with pytest.raises(HumansegError, match="is damaged"):
        load_teacher(f"builtin:{tmp_path / 'teacher.onnx'}")


def test_the_backbone_is_the_published_network():
    transformers = pytest.importorskip("transformers", reason="needs the `parsers` extra")
    tensors = backbone.read(backbone.require())
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    published = transformers.Dinov2Model.from_pretrained(backbone.require().parent, config=config).eval()
    picture = torch.rand(518, 518, 3, generator=torch.Generator().manual_seed(0))
    patches = picture.reshape(37, 14, 37, 14, 3).transpose(1, 2).reshape(-1, 196, 3)
    normalised = (picture - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.inference_mode():
        expected = published(normalised.permute(2, 0, 1)[None]).last_hidden_state[0, 1:]
        assert torch.allclose(Backbone(tensors)(patches, torch.arange(37 * 37))[:, -384:], expected, atol=1e-2)
