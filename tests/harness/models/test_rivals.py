"""The user's own models, and weights. Tests of other libraries skip without the peers extra."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import harness
from harness.comparing.asking import request_of
from harness.models.contenders import CONTENDERS
from harness.models.rivals import rival_of
from harness.models.trial import Setup
from harness.results.study import Question

RANDOM = np.random.RandomState(0)
SHOPS = RANDOM.randint(40, size=900)
# No cut of the levels' order helps, so a model must know that they are categories.
FRAME = pd.DataFrame(
    {
        'shop [a]: "b"': pd.Series(SHOPS).map("s{:02}".format).mask(SHOPS == 0),
        "x": RANDOM.normal(size=900),
        "y": RANDOM.normal(SHOPS % 2, 0.1),
    }
)


def predictions(contender, data, rows=slice(None)):
    trial = contender.trial(Setup(data.take(rows), 0, 1))
    return trial.predictor(trial.fit())(trial.arrange(data.X))


@pytest.mark.parametrize(
    ("package", "kind", "settings"),
    [
        ("lightgbm", "LGBMRegressor", {"min_data_per_group": 1, "cat_smooth": 0, "verbose": -1}),
        ("xgboost", "XGBRegressor", {"max_cat_to_onehot": 1}),
        ("catboost", "CatBoostRegressor", {"one_hot_max_size": 2, "verbose": False}),
    ],
)
def test_another_librarys_model_is_told_the_categories(package, kind, settings):
    stumps = getattr(pytest.importorskip(package), kind)(
        n_estimators=8, max_depth=1, learning_rate=0.7, **settings
    )
    data = harness.prepare(FRAME, "y")
    assert np.std(predictions(rival_of(stumps, data), data) - data.y) < 0.2


@pytest.mark.parametrize("package", ["lightgbm", "xgboost", "catboost"])
def test_a_library_by_name_copes_with_rows_that_lack_a_class(package):
    pytest.importorskip(package)
    data = harness.prepare(
        FRAME[:150].assign(y=np.digitize(FRAME.x[:150], [-0.5, 0.5])), "y", keep="x"
    )
    rows = np.flatnonzero(data.y != 1)
    chances = predictions(rival_of(package, data), data, rows).reshape(len(data), -1)[:, -1]
    assert np.mean((chances > 0.5)[rows] == (data.y[rows] == 2)) > 0.95


@pytest.mark.parametrize("model", [Ridge(), HistGradientBoostingRegressor(max_iter=30)], ids=str)
def test_scikit_learns_models_get_levels_in_a_form_that_they_can_use(model):
    data = harness.prepare(FRAME, "y")
    assert np.std(predictions(rival_of(model, data), data) - data.y) < 0.2


@pytest.mark.parametrize("name", [*CONTENDERS, "own"])
@pytest.mark.parametrize("has_classes", [False, True])
def test_every_model_heeds_the_weights(name, has_classes):
    y = np.arange(120) % 2
    frame = pd.DataFrame({"x": np.arange(120) // 2 % 3, "w": 1 + 99 * y, "y": y})
    data = harness.prepare(frame, "y", weight="w", task=None if has_classes else "regression")
    own = CONTENDERS["linear"].build(Setup(data, 0, 1))
    found = predictions(CONTENDERS.get(name) or rival_of(own, data), data)
    assert found.reshape(120, -1)[:, -1].mean() > 0.75


def test_a_missing_package_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setattr("harness.models.needs.installed_version", lambda _: None)
    with pytest.raises(harness.InputError, match="Run: pip install xgboost"):
        rival_of("XGBoost", harness.prepare(FRAME, "y"))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"against": [Ridge(1), Ridge(2)]}, "two models are called 'your Ridge'"),
        ({"against": {"linear": Ridge()}}, "cannot be called 'linear'"),
        ({"against": {"=1+1": Ridge()}}, "Start with a letter or a digit"),
        ({"against": KNeighborsRegressor()}, "takes no sample_weight"),
        ({"against": Ridge}, "must be an estimator"),
    ],
)
def test_rivals_that_cannot_take_part_are_refused(asked, message):
    data = harness.prepare(FRAME.assign(w=2.5), "y", weight="w")
    with pytest.raises(harness.InputError, match=message):
        request_of(data, Question(""), **asked)


def test_the_class_that_matters_is_the_rarer_unless_it_is_named():
    data = harness.prepare(FRAME.assign(y=np.where(FRAME.y > 1.1, "a", "b")), "y")
    assert [request_of(data, Question(""), positive=it).positive for it in (None, "B")] == [0, 1]
    with pytest.raises(harness.InputError, match="The labels are 'a' and 'b'"):
        request_of(data, Question(""), positive="c")
