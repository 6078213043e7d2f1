import hashlib
import os

import pytest

from humanseg.batch.downloads import ensure_backbone
from humanseg.core.errors import HumansegError
from humanseg.core.steps import run
from humanseg.inference import backbone


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A file in place of the hub's, and empty caches."""
    path = tmp_path / "served"
    path.write_bytes(os.urandom(2_500_000))
    monkeypatch.setattr(backbone, "URL", path.as_uri())
    monkeypatch.setattr(backbone, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setenv("HUMANSEG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    return path


def test_nothing_is_fetched_until_asked(served):
    with pytest.raises(HumansegError, match="add --download"):
        ensure_backbone(None, download=False)
    assert backbone.find() is None
    ensure_backbone(None, download=True)
    assert backbone.find().read_bytes() == served.read_bytes()


def test_a_cancelled_cut_or_failed_download_leaves_nothing(served, tmp_path):
    steps = backbone.download_steps(tmp_path / "weights")
    next(steps), next(steps)
    steps.close()
    served.write_bytes(served.read_bytes()[:-1])
    with pytest.raises(HumansegError, match="cut short"):
        run(backbone.download_steps(tmp_path / "weights"))
    served.unlink()
    with pytest.raises(HumansegError, match="cannot download"):
        run(backbone.download_steps(tmp_path / "weights"))
    assert not list((tmp_path / "weights").iterdir())


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / backbone.FILE).write_bytes(b"not weights")
    with pytest.raises(HumansegError, match="is damaged"):
        backbone.read(backbone.require(tmp_path))
