import numpy as np
import pytest
from sklearn import metrics as reference

from harness import InputError
from harness.data import Dataset
from harness.models.metrics import BY_TASK, loss_and_influence
from harness.models.scorers import metric_for

RANDOM = np.random.RandomState(0)
CHANCE = RANDOM.uniform(size=200).round(1).clip(0.05, 0.95) + 0.01
Y, TABLE = RANDOM.binomial(1, CHANCE), np.column_stack([1 - CHANCE, CHANCE])
WEIGHTS = RANDOM.uniform(0.2, 2, 200)


def rows(weights=None, classes=("stayed", "left")):
    return Dataset(CHANCE[:, None], Y, ("chance",), classes=classes, weights=weights)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
def test_metrics_agree_with_scikit_learn(weights):
    given = {"sample_weight": weights}
    found = {name: loss(rows(weights), TABLE) for name, loss in BY_TASK["binary"].items()}
    assert found == pytest.approx(
        {
            "brier": reference.brier_score_loss(Y, CHANCE, **given),
            "log_loss": reference.log_loss(Y, CHANCE, **given),
            "accuracy": 1 - reference.accuracy_score(Y, CHANCE > 0.5, **given),
            "auc": 1 - reference.roc_auc_score(Y, CHANCE, **given),
            "average_precision": 1 - reference.average_precision_score(Y, CHANCE, **given),
        }
    )


def test_a_blocks_pull_on_a_mean_is_its_own_distance_from_it():
    errors = abs(Y - CHANCE)
    _, pulls = loss_and_influence(BY_TASK["regression"]["mae"], rows(classes=()), CHANCE)
    np.testing.assert_allclose(pulls, errors.reshape(10, -1).mean(axis=1) / errors.mean() - 1)


@pytest.mark.parametrize(
    ("scorer", "shortfall"),
    [
        ("f1", 1 - reference.f1_score(Y, CHANCE > 0.5, sample_weight=WEIGHTS)),
        ("neg_log_loss", reference.log_loss(Y, CHANCE, sample_weight=WEIGHTS)),
        (
            reference.get_scorer("f1"),
            1 - reference.f1_score(Y, CHANCE > 0.5, sample_weight=WEIGHTS),
        ),
        (
            reference.get_scorer("roc_auc"),
            1 - reference.roc_auc_score(Y, CHANCE, sample_weight=WEIGHTS),
        ),
        (
            reference.make_scorer(reference.recall_score, pos_label="stayed"),
            1 - reference.recall_score(Y, CHANCE > 0.5, pos_label=0, sample_weight=WEIGHTS),
        ),
        (
            lambda model, X, y, sample_weight: X.chance @ (model.predict(X) == y),
            CHANCE @ ((CHANCE > 0.5) != Y),
        ),
    ],
)
def test_any_scorer_becomes_its_shortfall_from_perfect(scorer, shortfall):
    assert metric_for(rows(WEIGHTS), scorer).loss(rows(WEIGHTS), TABLE) == pytest.approx(shortfall)


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (reference.make_scorer(reference.mean_absolute_error), "greater is not better"),
        (reference.r2_score, "cannot score this regression task by r2_score"),
        ("f2", "rmse, mae and the names of scikit-learn's scorers"),
    ],
)
def test_a_scorer_that_cannot_rank_is_refused_at_once(scorer, message):
    with pytest.raises(InputError, match=message):
        metric_for(rows(classes=()), scorer)
