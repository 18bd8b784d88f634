import itertools
import time

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

import ensembles
from ensembles import AutoBoostRegressor, AutoEnsembleClassifier, AutoEnsembleRegressor
from tests.samples import numbers


def error(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def test_a_smooth_target_is_learned_far_better_than_by_trees_alone():
    X, y = make_friedman1(2_000, noise=0.3, random_state=0)
    blend, trees = (
        kind(random_state=0).fit(X[:500], y[:500])
        for kind in (AutoEnsembleRegressor, AutoBoostRegressor)
    )
    assert error(blend, X[500:], y[500:]) < 0.85 * error(trees, X[500:], y[500:])
    assert blend.validation_score_**0.5 == pytest.approx(error(blend, X[500:], y[500:]), rel=0.2)
    assert list(blend.members_) == ["member", "loss", "weight", "seconds"]
    assert blend.members_.weight.sum() == pytest.approx(1, abs=0.1)
    assert blend.validation_score_ < 1.02 * blend.members_.loss.min()


def test_a_member_with_no_weight_is_not_stored():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(400, 8))
    model = AutoEnsembleRegressor(random_state=0).fit(
        X, X.sum(axis=1) + generator.normal(0, 0.01, 400)
    )
    weights = model.members_.set_index("member").weight
    assert weights["boosted trees"] == 0
    assert model.state_.model.trees is None
    assert len(model.state_.model.chains) == np.count_nonzero(weights) > 0


@pytest.mark.parametrize("relation", ["groups", "times", "copies"])
def test_no_member_is_judged_on_rows_that_it_could_recognise(relation):
    generator = np.random.default_rng(0)
    units = np.arange(500) // 5
    X, y = generator.normal(size=(100, 5))[units], generator.normal(size=100)[units]
    if relation != "copies":
        X, y = X + generator.normal(0, 0.02, X.shape), y + generator.normal(0, 0.3, len(y))
        assert AutoEnsembleRegressor(random_state=0).fit(X, y).validation_score_ < 0.4 * y.var()
    options = {} if relation == "copies" else {relation: units}
    model = AutoEnsembleRegressor(random_state=0).fit(X, y, **options)
    assert model.members_.loss.min() > 0.75 * y.var()


def test_pure_noise_gives_nearly_the_constant():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(1_300, 30)), generator.random(1_300) < 0.3
    stated = AutoEnsembleClassifier(random_state=0).fit(X[:300], y[:300]).predict_proba(X[300:])
    assert stated[:, 1].std() < 0.04


def test_a_wild_value_does_bounded_harm():
    X, y = numbers(300)
    model = AutoEnsembleRegressor(random_state=0).fit(X, y)
    assert np.abs(model.predict([[1e9, 0, 0, 0], [0, -np.inf, 0, 0]])).max() < 3 * np.ptp(y)


def test_a_time_limit_is_kept_and_more_time_gives_a_better_model(monkeypatch):
    """The clock ticks whenever it is read, so the machine's speed plays no part."""
    ticks = itertools.count()
    monkeypatch.setattr(time, "perf_counter", lambda: next(ticks) / 1_000)
    X, y = make_friedman1(1_300, noise=0.3, random_state=0)
    errors, members = [], []
    for limit in (0.1, 20):
        start = time.perf_counter()
        model = AutoEnsembleRegressor(time_limit=limit, random_state=0, n_jobs=1).fit(
            X[:300], y[:300]
        )
        assert time.perf_counter() - start < 1.2 * limit
        errors.append(error(model, X[300:], y[300:]))
        members.append(len(model.members_))
    assert errors == sorted(errors, reverse=True)
    assert members[0] < 6 < members[-1]


def test_onnx_says_why_it_cannot():
    X, y = numbers(50)
    with pytest.raises(ValueError, match="not made of trees alone"):
        ensembles.to_onnx(AutoEnsembleRegressor().fit(X, y))


@pytest.mark.parametrize("stem", ["Linear", "Neighbors", "Kernel", "Network"])
def test_a_file_whose_layers_do_not_fit_is_refused(stem, tmp_path):
    """`save` reads the file back, as `load` would. Kernels check no bounds."""
    model = getattr(ensembles, f"{stem}Regressor")(random_state=0).fit(*numbers(100))
    layers = model.state_.model.chains[0].layers
    for place, layer in enumerate(layers):
        for name, part in layer._asdict().items():
            for axis in range(np.ndim(part)):
                layers[place] = layer._replace(**{name: np.delete(part, -1, axis)})
                with pytest.raises(ValueError, match="do not fit together"):
                    ensembles.save(model, tmp_path / "model")
        layers[place] = layer
