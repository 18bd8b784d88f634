import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import ensembles
from ensembles import AdaBoostClassifier, Encoded, Scaled
from tests.samples import messy_frame, numbers, outputs, target_for

MODELS = [
    Encoded(Ridge()),
    Encoded(LogisticRegression(), knots=2),
    Scaled(AdaBoostClassifier(n_estimators=5, random_state=0), 3.0),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.filterwarnings("ignore")
def test_check_estimator(model):
    results = check_estimator(model, on_fail=None)
    assert not {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_raw_frames_are_learned_matched_by_name_and_saved(model, tmp_path):
    X, signal = messy_frame()
    y = target_for(model, signal)
    assert model.fit(X, y).score(X, y) > 0.7
    ensembles.save(model, tmp_path / "model")
    loaded = ensembles.load(tmp_path / "model")
    assert_array_equal(outputs(loaded, X.iloc[:, ::-1]), outputs(model, X))
    assert_array_equal(ensembles.Predictor.of(loaded).predict(X).prediction, model.predict(X))


def test_encoding_takes_gaps_constants_and_unseen_levels():
    X = np.array([[1, 7, np.nan, 0], [3, 7, np.nan, 1], [np.nan, 7, np.nan, 1]])
    model = Encoded(Ridge(), categorical_features=[3]).fit(X, np.arange(3.0))
    rows = np.array([[3, 9, 5, 0], [np.nan, 7, np.nan, 8]])
    # The standardised number, two flags for gaps, and the levels 1 and 0.
    assert model.encode(rows).tolist() == [[1, 0, 0, 0, 1], [0, 1, 1, 0, 0]]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_linear_model_predicts_as_it_would_itself(classes):
    X, signal = numbers()
    y = np.digitize(signal, [0, 1][: classes - 1])
    model = Encoded(GridSearchCV(LogisticRegression(), {"alpha": [10, 1]})).fit(X, y)
    assert_allclose(model.predict_proba(X), model.estimator_.predict_proba(model.encode(X)))
    model = Encoded(Ridge()).fit(X, signal)
    assert_allclose(model.predict(X), model.estimator_.predict(model.encode(X)))


def test_scaling_multiplies_the_scores():
    X, signal = numbers()
    model = Scaled(LogisticRegression(), 2.5).fit(X, signal > 0)
    assert_allclose(
        model.predict_proba(X)[:, 1], expit(2.5 * model.estimator_.decision_function(X))
    )
