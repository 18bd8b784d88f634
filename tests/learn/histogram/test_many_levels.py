"""A column with thousands of levels must not ruin a model, and must be learned if it matters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import ensembles
from harness.data.tables import TABLES


@pytest.fixture(scope="module")
def flights():
    table = TABLES["flights_delay"].read().sample(60_000, random_state=0)
    return table.drop(columns="target"), table["target"]


@pytest.mark.parametrize(
    "model",
    [
        ensembles.GradientBoostingClassifier(random_state=0),
        ensembles.GradientBoostingClassifier(max_depth=6, random_state=0),
        ensembles.RandomForestClassifier(min_samples_leaf=5, random_state=0),
        ensembles.ExtraTreesClassifier(min_samples_leaf=5, random_state=0),
        ensembles.DecisionTreeClassifier(ccp_alpha=3e-4, min_samples_leaf=20, random_state=0),
    ],
    ids=repr,
)
def test_tail_numbers_cost_at_most_one_percent(flights, model):
    def held_out_loss(X, y):
        model.fit(X[:30_000], y[:30_000])
        return log_loss(y[30_000:], model.predict_proba(X[30_000:]))

    X, y = flights
    assert held_out_loss(X, y) <= 1.01 * held_out_loss(X.drop(columns="tailnum"), y)


@pytest.mark.parametrize(
    "model",
    [
        ensembles.GradientBoostingRegressor(random_state=0),
        ensembles.RandomForestRegressor(20, min_samples_leaf=5, random_state=0),
        ensembles.DecisionTreeRegressor(max_leaf_nodes=40, random_state=0),
    ],
    ids=repr,
)
def test_real_effects_of_a_thousand_levels_are_learned(model):
    generator = np.random.default_rng(0)
    levels, x = generator.integers(0, 1000, 30_000), generator.normal(size=30_000)
    X, truth = (
        pd.DataFrame({"id": pd.Categorical(levels), "x": x}),
        generator.normal(size=1000)[levels] + x,
    )
    model.fit(X[:20_000], truth[:20_000] + generator.normal(0, 0.5, 20_000))
    assert model.score(X[20_000:], truth[20_000:]) > 0.85  # x alone gives 0.5


def own_slopes(level_count, row_count, is_labelled=False):
    """Each level has its own slope on `x`, or its own effect of a label. The best R² is 1."""
    generator = np.random.default_rng(0)
    levels = generator.integers(0, level_count, row_count)
    X = pd.DataFrame(generator.normal(size=(row_count, 4)), columns=list("xabc"))
    truth = generator.normal(size=level_count)[levels] * X.x
    if is_labelled:
        labels = generator.integers(0, 4, row_count)
        X["x"] = pd.Categorical(labels)
        truth = generator.normal(size=(level_count, 4))[levels, labels]
    return X.assign(id=pd.Categorical(levels)), np.asarray(truth), generator


LEAFY = {
    "n_estimators": 300,
    "max_depth": None,
    "max_leaf_nodes": 31,
    "min_samples_leaf": 20,
    "random_state": 0,
}


@pytest.mark.parametrize(
    ("level_count", "row_count", "is_labelled"),
    [(5000, 80_000, False), (400, 8000, False), (60, 3000, False), (400, 16_000, True)],
)
def test_each_level_may_have_its_own_slope(level_count, row_count, is_labelled):
    X, truth, generator = own_slopes(level_count, row_count + 5000, is_labelled)
    y = truth + generator.normal(0, 0.5, len(X))
    model = ensembles.GradientBoostingRegressor(**LEAFY).fit(X[5000:], y[5000:])
    assert model.score(X[:5000], truth[:5000]) > 0.85


@pytest.mark.parametrize("level_count", [40, 300])
def test_levels_that_never_recur_are_harmless(level_count):
    X = pd.DataFrame({"id": pd.Categorical(range(level_count)), "x": np.arange(level_count)})
    for columns in (["id"], ["id", "x"]):
        model = ensembles.GradientBoostingRegressor(n_estimators=3).fit(X[columns], X.x)
        assert np.isfinite(model.predict(X[columns])).all()


def test_each_level_may_have_its_own_slope_on_the_odds():
    X, truth, generator = own_slopes(1000, 30_000)
    y = 3 * truth + generator.logistic(size=len(X)) > 0
    model = ensembles.GradientBoostingClassifier(**LEAFY).fit(X[5000:], y[5000:])
    assert model.score(X[:5000], truth[:5000] > 0) > 0.8


@pytest.mark.parametrize("is_labelled", [False, True])
@pytest.mark.parametrize(
    "limit",
    [
        {"subsample": 0.7, "max_features": 3},
        {"min_samples_leaf": 2500},
        {"min_impurity_decrease": 1e-3},
        {"interaction_cst": [["x", "a"], ["id", "b"]]},
        {"max_depth": 1},
    ],
    ids=str,
)
def test_openings_obey_limits_and_route_rows_as_training_did(limit, is_labelled):
    X, y, generator = own_slopes(300, 8000, is_labelled)
    X = X.mask(generator.random(X.shape) < 0.05)
    model = ensembles.GradientBoostingRegressor(n_estimators=10, random_state=0, **limit)
    model.fit(X, y, X_val=X[:3000], y_val=y[:3000])
    predictions = model.predict(X)
    assert model.validation_score_[-1] == pytest.approx(np.mean((predictions - y)[:3000] ** 2))
    for [tree] in model:
        assert tree.tree_.n_node_samples.min() >= model.min_samples_leaf
        assert "interaction_cst" not in limit or not {0, 4} <= set(tree.tree_.feature)
    model.set_params(n_estimators=4, n_jobs=1).fit(X, y)
    model.set_params(n_estimators=10, n_jobs=2, warm_start=True).fit(X, y)
    np.testing.assert_allclose(model.predict(X), predictions, atol=1e-9)
