"""What `predict` can write besides the prediction: kept columns, intervals and reasons."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

import ensembles
import harness
from ensembles.serving.reasons import Typical
from harness.cli import main
from harness.models.contenders import CONTENDERS
from harness.serving.refitting import refit_and_save
from tests.harness.tables import numbers

TABLE = numbers(80).assign(y=lambda frame: 5 * frame.b + frame.y / 9)


def saved(name, table, path, **aids):
    data = harness.prepare(table, "y", keep="b")
    refit_and_save(CONTENDERS[name], data, path, typical=Typical.of(data.X, np.arange(4)), **aids)
    return harness.load(path, warm_up=False)


def test_a_linear_models_effects_are_its_terms():
    X = np.column_stack([np.arange(80) // 10, np.arange(80) % 2]).astype(float)
    model = LinearRegression().fit(X, X @ [2, -3])
    effects = Typical.of(X, np.arange(2)).effects(model.predict, X)
    assert_allclose(effects, (X - X.mean(axis=0)) * [2, -3], atol=1e-9)


@pytest.mark.parametrize("name", [name for name in CONTENDERS if name != "constant"])
def test_every_model_gives_reasons_with_their_direction(name, tmp_path):
    ends = TABLE.loc[[TABLE.b.idxmin(), TABLE.b.idxmax()]].round(1)
    low, high = saved(name, TABLE, tmp_path / "m").predict(ends, explain=1).reason_1
    assert low.startswith(f"b = {ends.b.min():g} lowers the prediction by")
    assert high.startswith(f"b = {ends.b.max():g} raises the prediction by")


def test_a_column_that_moves_nothing_is_no_reason(tmp_path):
    answer = saved("constant", TABLE, tmp_path / "m").predict(TABLE.iloc[0].to_dict(), explain=5)
    assert [answer[f"reason_{rank}"] for rank in range(1, 6)] == [""] * 5


def test_the_threshold_decides_for_a_frame_and_for_a_record(tmp_path):
    table = TABLE.assign(y=np.where(TABLE.b + TABLE.a * TABLE.c > 0.5, "bad", "good"))
    predictor = saved("linear", table, tmp_path / "m", positive="bad", threshold=0.1)
    found = predictor.predict(table)
    assert found.probability_bad.between(0.1, 0.5).any()
    assert ((found.prediction == "bad") == (found.probability_bad > 0.1)).all()
    assert [*map(predictor.predict, table.to_dict("records"))] == found.to_dict("records")
    with pytest.raises(harness.InputError, match="this model predicts classes"):
        predictor.predict(table, interval=90)


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    forest = ensembles.RandomForestRegressor(20, quantiles=True, random_state=0)
    ensembles.save(forest.fit(TABLE[["a", "b"]], TABLE.y), "m")
    codes = ["007", "1.50", "-3", "=1+1", ""]
    TABLE[:5].assign(**{"@code": codes, "prediction": 1}).to_csv("new.csv", index=False)
    return lambda *flags: (
        main(["predict", "m", "new.csv", "--out", "o", *flags]),
        capsys.readouterr().err,
    )


def test_kept_cells_are_as_written_and_stay_text(predict):
    assert predict("--keep", "@CODE") == (0, "")
    found = pd.read_csv("o", dtype=str, keep_default_na=False)
    assert found["'@code"].tolist() == ["007", "1.50", "-3", "'=1+1", ""]


def test_an_estimators_own_quantiles_give_its_intervals(predict):
    assert predict("--interval", "80%") == (0, "")
    expected = ensembles.load("m").predict_quantiles(TABLE[["a", "b"]][:5], [0.1, 0.9])
    assert_allclose(pd.read_csv("o")[["low", "high"]], expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--keep", "kode"], "Did you mean '@code'"),
        (["--keep", "prediction"], "the output has a column of that name"),
        (["--interval", "0.9"], "a percentage from 1 to 99"),
        (["--explain", "2"], "Save one with `compare --save`"),
    ],
)
def test_bad_options_exit_with_2_and_write_nothing(predict, flags, message, tmp_path):
    status, messages = predict(*flags)
    assert (status, message in messages, (tmp_path / "o").exists()) == (2, True, False)
