"""Published parsers, run in torch: Sapiens as TorchScript, and Sapiens2 and SegFormer through transformers."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from ...core.errors import HumansegError

_LIMB = ("Foot", "Hand", "Lower_Arm", "Lower_Leg", "Shoe", "Sock", "Upper_Arm", "Upper_Leg")
SAPIENS = (
    "Background", "Apparel", "Face_Neck", "Hair", *(f"Left_{part}" for part in _LIMB), "Lower_Clothing",
    *(f"Right_{part}" for part in _LIMB), "Torso", "Upper_Clothing", "Lower_Lip", "Upper_Lip", "Lower_Teeth",
    "Upper_Teeth", "Tongue",
)  # fmt: skip
SAPIENS2 = (*SAPIENS[:2], "Eyeglass", *SAPIENS[2:])

_DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _probabilities(logits: torch.Tensor, mask: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """At the mask's pixels, from logits (1, C, h, w) that cover the whole picture at any resolution."""
    if logits.ndim != 4 or logits.shape[1] != len(names):
        raise HumansegError(f"the teacher gave shape {tuple(logits.shape)}, not an image of {len(names)} classes")
    resized = F.interpolate(logits.float(), mask.shape, mode="bilinear")[0]
    return resized[:, torch.from_numpy(mask).to(resized.device)].T.softmax(dim=1).cpu().numpy()


class SapiensTeacher:
    """A `sapiens_*_torchscript.pt2` file. Loading TorchScript runs the code in it: use only a file that you trust."""

    names: tuple[str, ...] = SAPIENS

    def __init__(self, path: Path) -> None:
        try:
            self._model = torch.jit.load(path, _DEVICE).eval()
        except (RuntimeError, ValueError) as error:
            raise HumansegError(f"{path} is not a readable TorchScript file: {error}") from error

    @torch.inference_mode()
    def parse(self, picture: np.ndarray, mask: np.ndarray, view: str = "") -> np.ndarray:
        pixels = (picture - np.array([123.5, 116.5, 103.5], "f4")) / np.array([58.5, 57.0, 57.5], "f4")
        batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].to(_DEVICE)
        with torch.autocast("cuda", torch.float16, enabled=_DEVICE.type == "cuda"):
            logits = self._model(F.interpolate(batch, (1024, 768), mode="bilinear", antialias=True))
        return _probabilities(logits, mask, self.names)


class TransformersTeacher:
    """A semantic segmentation model in a folder or on the hub. Only safetensors are read, and none of its code runs."""

    def __init__(self, source: str, download: bool = False) -> None:
        from transformers import AutoImageProcessor, AutoModelForSemanticSegmentation

        options: dict[str, Any] = {"local_files_only": not download, "trust_remote_code": False}
        try:
            self._processor = AutoImageProcessor.from_pretrained(source, **options)
            model = AutoModelForSemanticSegmentation.from_pretrained(source, use_safetensors=True, **options)
        except (OSError, ValueError, RuntimeError) as error:
            hint = "" if download or Path(source).is_dir() else " (to fetch it from the hub, add --download)"
            raise HumansegError(f"cannot load the parser {source}{hint}: {error}") from error
        self._model = model.to(_DEVICE).eval()
        self.names = tuple(model.config.id2label[index] for index in range(model.config.num_labels))
        if model.config.model_type == "sapiens2" and len(self.names) == len(SAPIENS2):
            self.names = SAPIENS2  # Its configuration may have only numbers for names.

    @torch.inference_mode()
    def parse(self, picture: np.ndarray, mask: np.ndarray, view: str = "") -> np.ndarray:
        batch = self._processor(images=picture, return_tensors="pt")["pixel_values"]
        return _probabilities(self._model(pixel_values=batch.to(_DEVICE, self._model.dtype)).logits, mask, self.names)
