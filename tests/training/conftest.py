import pytest

from humanseg.training.people.person import generate


@pytest.fixture(scope="session")
def labelled(tmp_path_factory, bare_assets):
    """A folder of seven small labels files."""
    folder = tmp_path_factory.mktemp("labelled")
    for seed in range(7):
        generate(seed, bare_assets, style="low_poly").labels_file().save(folder / f"{seed}.npz")
    return folder
