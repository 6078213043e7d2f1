import numpy as np
import pytest
from sklearn.metrics import accuracy_score, jaccard_score

from humanseg.core.labels import MISSING
from humanseg.core.metrics import confusion, scores


@pytest.mark.parametrize("seed", range(20))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice([0, MISSING, *rng.integers(1, 15, 6)], 400)
    predicted = np.where(rng.random(400) < 0.6, truth, rng.choice([*range(15), MISSING], 400))
    areas = rng.random(400) if seed % 2 else None
    kept = (truth != 0) & (truth != MISSING)
    pair, weights = (truth[kept], predicted[kept]), None if areas is None else areas[kept]
    options = {"labels": np.unique(truth[kept]), "sample_weight": weights}
    result = scores(confusion(truth, predicted, 15, areas))
    assert result.accuracy == pytest.approx(accuracy_score(*pair, sample_weight=weights))
    assert result.miou == pytest.approx(jaccard_score(*pair, average="macro", **options))
    assert result.fw_miou == pytest.approx(jaccard_score(*pair, average="weighted", **options))


def test_by_area_each_mesh_weighs_the_same():
    right = confusion(np.ones(1000, int), np.ones(1000, int), 3, np.full(1000, 50.0))
    wrong = confusion(np.ones(2, int), np.full(2, 2), 3, np.ones(2))
    assert scores(right + wrong).accuracy == pytest.approx(0.5)
