"""Tiny models of the real classes, in the real file formats."""

import numpy as np
import pytest
import torch

from humanseg.core.class_names import class_mapping
from humanseg.core.errors import HumansegError
from humanseg.core.labels import SAPIENS_V2
from humanseg.inference.teachers import load_teacher
from humanseg.inference.teachers.published import SAPIENS, SAPIENS2

ATR = ["Background", "Hat", "Hair", "Sunglasses", "Upper-clothes", "Skirt", "Pants", "Dress", "Belt", "Left-shoe",
       "Right-shoe", "Face", "Left-leg", "Right-leg", "Left-arm", "Right-arm", "Bag", "Scarf"]  # fmt: skip
PICTURE = np.zeros((96, 64, 3), np.uint8)
PICTURE[:48, :, 0] = PICTURE[48:, :, 2] = 255
MASK = np.zeros((96, 64), bool)
MASK[10:40, 10:50] = MASK[60:90, 10:50] = True


class TinySapiens(torch.nn.Module):
    """Calls red hair and blue torso, at half the resolution, and refuses any other input than the real one's."""

    def __init__(self, classes=28):
        super().__init__()
        self.head = torch.nn.Conv2d(3, classes, 1, stride=2, bias=False)
        self.head.weight.data.zero_()
        self.head.weight.data[3, 0] = self.head.weight.data[21, 2] = 5

    def forward(self, x):
        assert list(x.shape) == [1, 3, 1024, 768] and abs(float(x[0, 0].max()) - (255 - 123.5) / 58.5) < 0.01
        return self.head(x)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_sapiens_as_torchscript(tmp_path):
    torch.jit.script(TinySapiens()).save(tmp_path / "a.pt2")
    teacher = load_teacher(f"sapiens:{tmp_path / 'a.pt2'}")
    best = teacher.parse(PICTURE, MASK, "").argmax(axis=1)
    assert [teacher.names[label] for label in best] == ["Hair"] * 1200 + ["Torso"] * 1200

    torch.jit.script(TinySapiens(22)).save(tmp_path / "b.pt2")
    with pytest.raises(HumansegError, match="not an image of 28 classes"):
        load_teacher(f"sapiens:{tmp_path / 'b.pt2'}").parse(PICTURE, MASK, "")
    (tmp_path / "c.pt2").write_bytes(b"nothing")
    with pytest.raises(HumansegError, match="not a readable TorchScript"):
        load_teacher(f"sapiens:{tmp_path / 'c.pt2'}")


def test_sapiens_classes_merge_as_the_paper_has_it():
    merged = [0, 1, 2, 3, 4, 5, 6, 7, 4, 4, 6, 7, 8, 9, 10, 11, 12, 9, 9, 11, 12, 13, 14, 15, 15, 16, 16, 17]
    assert class_mapping(SAPIENS, SAPIENS_V2).argmax(axis=1).tolist() == merged
    assert class_mapping(SAPIENS2, SAPIENS_V2).argmax(axis=1).tolist() == [0, 1, 1, *merged[2:]]


def check(folder, model, processor, label, name):
    """A model that sees one class everywhere is loaded, run and named."""
    last = [module for module in model.modules() if isinstance(module, torch.nn.Conv2d)][-1]
    last.bias.data[label] = 50
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    teacher = load_teacher(f"transformers:{folder}")
    probabilities = teacher.parse(PICTURE, MASK, "")
    assert probabilities.shape == (2400, len(teacher.names)) and np.allclose(probabilities.sum(axis=1), 1)
    assert {SAPIENS_V2.names[one] for one in (probabilities @ class_mapping(teacher.names, SAPIENS_V2)).argmax(1)} == {
        name
    }


@pytest.fixture
def transformers():
    pytest.importorskip("torchvision", reason="needs the `parsers` extra")
    return pytest.importorskip("transformers", reason="needs the `parsers` extra")


def test_segformer(tmp_path, transformers):
    config = transformers.SegformerConfig(
        depths=[1] * 4, hidden_sizes=[8] * 4, num_attention_heads=[1] * 4, decoder_hidden_size=8,
        id2label=dict(enumerate(ATR)),
    )  # fmt: skip
    model = transformers.SegformerForSemanticSegmentation(config)
    check(tmp_path, model, transformers.SegformerImageProcessor(), 10, "right_foot")

    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(HumansegError, match="cannot load"):  # That would be a pickle.
        load_teacher(f"transformers:{tmp_path}")


def test_sapiens2(tmp_path, transformers):
    head = {
        "upsample_out_channels": [8],
        "upsample_kernel_sizes": [4],
        "conv_out_channels": [8],
        "conv_kernel_sizes": [1],
    }
    config = transformers.Sapiens2Config(
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_labels=29,
        head_config=head,
    )
    model = transformers.Sapiens2ForSemanticSegmentation(config)
    check(tmp_path, model, transformers.Sapiens2ImageProcessor(), 23, "upper_clothing")


def test_a_hub_name_is_not_fetched_unless_asked(transformers):
    with pytest.raises(HumansegError, match="add --download"):
        load_teacher("transformers:humanseg/absent")
