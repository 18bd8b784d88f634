import numpy as np
import pytest
from sklearn import metrics
from threadpoolctl import threadpool_limits

from ensembles import Encoded
from harness.data import SOURCES, Dataset
from harness.measure.case import Case
from harness.measure.job import Skipped
from harness.models.contenders import CONTENDERS, logistic
from harness.models.scores import for_all_classes, score
from harness.models.trial import Setup
from harness.models.tuning import Tuned


def measure(dataset, model, n_train, repeat=0):
    (row,) = Case(dataset, SOURCES[dataset], CONTENDERS[model], n_train, 200, repeat, 1).run()
    return row


@pytest.mark.parametrize("class_count", [2, 4])
def test_scores_equal_scikit_learns(class_count):
    random = np.random.default_rng(0)
    y = random.integers(class_count, size=200)
    votes = random.integers(1, 5, size=(200, class_count))  # Few values, so that there are ties.
    chances = votes / votes.sum(axis=1, keepdims=True)
    scores = score(Dataset(chances, y, (), classes=tuple("abcd"[:class_count])), chances)
    given = chances[:, 1] if class_count == 2 else chances
    assert scores["loss"] == pytest.approx(metrics.brier_score_loss(y, given))
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(y, given, multi_class="ovr"))
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(y, chances))


def test_a_prediction_that_is_not_a_number_is_a_failure():
    with pytest.raises(ValueError, match="NaN"):
        score(Dataset(np.zeros((10, 1)), np.zeros(10), ()), np.full(10, np.nan))


def test_a_class_that_training_lacked_gets_no_probability():
    assert for_all_classes(np.array([0.25]), np.array([0, 2]), 3).tolist() == [[0.75, 0, 0.25]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("dataset", "rows"), [("magic", 10_000), ("spambase", 1_000), ("vehicle", 800)]
)
def test_weakly_penalised_splines_converge_to_one_answer_on_any_number_of_threads(dataset, rows):
    data = SOURCES[dataset].load()
    data = data.take(np.random.default_rng(0).permutation(len(data))[:rows])
    weights = set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            weak = logistic(Setup(data, 0, threads)).set_params(alpha=0.01)
            model = Encoded(weak, knots=6).fit(data.X, data.y)
        weights.add(model.estimator_.coef_.tobytes())
    assert len(weights) == 1


def test_tuning_finds_the_size_of_the_true_tree():
    data = SOURCES["noisy_xor"].draw(1_000, seed=0)
    stairs = Dataset(data.X, np.floor(3 * data.X[:, 0]) + 0.3 * data.y, data.columns)
    tree = Setup(stairs, seed=0, threads=1).ours("DecisionTree")
    tuned = Tuned(tree, {"max_leaf_nodes": (2, 3, 200, 400)}).fit(data.X[:, :1], stairs.y)
    assert tuned.best_estimator_.max_leaf_nodes == 3


@pytest.mark.parametrize("model", [name for name in CONTENDERS if name != "constant"])
@pytest.mark.parametrize("dataset", ["breast_cancer", "diamonds"])
def test_every_contender_beats_the_constant(dataset, model):
    row = measure(dataset, model, 100)
    assert row["loss"] < 0.7 * measure(dataset, "constant", 100)["loss"]
    costs = ("fit_seconds", "latency_p50_us", "latency_p99_us", "batch_us_per_row", "model_bytes")
    assert all(row[cost] > 0 for cost in costs)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("model", CONTENDERS)
def test_every_contender_copes_with_fewer_rows_than_classes(model):
    assert 0.8 < measure("letter", model, 25)["loss"] < 2


def test_calibrated_adaboost_is_not_squeezed_towards_even_odds():
    assert measure("breast_cancer", "AdaBoost", 300)["loss"] < 0.05


def test_a_case_that_cannot_run_says_why():
    with pytest.raises(Skipped, match="one class"):
        measure("sonar", "linear", 1)
