"""From `compare --save` to predictions, on the command line and in Python."""

import csv
import datetime as dt
import io
import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import ensembles
import harness
from ensembles.reading.dates import NO_DAY, SERIAL, DateStyle
from ensembles.reading.numbers import NumberStyle
from ensembles.serving.encoding import encode_frame, encode_record
from ensembles.serving.readings import Reading
from harness.cli import main
from harness.intake import sheet
from harness.models.contenders import CONTENDERS
from harness.models.rivals import own_model
from harness.results.cells import inert
from harness.serving.refitting import refit_and_save, setup_for
from tests.harness.tables import customers
from tests.io.record import SAVED, SERVED

FORMULA = "=cmd|'/c calc'!A1"
TABLE = customers().assign(
    id=[f"C{number}" for number in range(120)],
    Churn=lambda frame: np.where((frame.balance > 900) ^ (frame.city == "Köln"), FORMULA, "no"),
)
NEW = customers(30, seed=1).drop(columns="Churn")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "churn.model"
    refit_and_save(CONTENDERS["gradient boosting"], harness.prepare(TABLE, "Churn"), path)
    return path


@pytest.fixture
def predict(model, tmp_path, capsys):
    """Run the command on a text, and return its status, its rows and its messages."""

    def run(text, *flags, encoding="utf-8"):
        (tmp_path / "new.csv").write_bytes(
            text if isinstance(text, bytes) else text.encode(encoding)
        )
        status = main(["predict", str(model), str(tmp_path / "new.csv"), *map(str, flags)])
        out, err = capsys.readouterr()
        return status, list(csv.reader(io.StringIO(out))), err

    return run


def as_text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def test_a_file_is_read_by_the_conventions_of_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    style = {"index": False, "sep": ";", "decimal": ",", "date_format": "%m/%d/%Y"}
    TABLE.assign(Churn=TABLE.joined.dt.month > 6).to_csv("table.csv", **style)
    refit_and_save(
        CONTENDERS["full tree"],
        harness.prepare("table.csv", "Churn", keep=["joined"]),
        Path("model"),
    )
    # By themselves these dates could have the day first.
    NEW[:2].assign(joined=pd.to_datetime(["2021-02-11", "2021-11-02"])).to_csv("new.csv", **style)
    assert main(["predict", "model", "new.csv", "--out", "out.csv"]) == 0
    assert pd.read_csv("out.csv").prediction.tolist() == [False, True]
    with pytest.raises(harness.InputError, match="'13/02/2021'"):
        harness.load("model").predict(NEW[:2].assign(joined=["01/02/2021", "13/02/2021"]))


def test_real_numbers_are_not_read_by_the_decimal_comma_of_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = TABLE[["balance"]].assign(y=TABLE.balance)
    table.to_csv("table.csv", index=False, sep=";", decimal=",")
    data = harness.prepare("table.csv", "y", keep=["balance"])
    refit_and_save(CONTENDERS["linear"], data, Path("model"))
    new = pd.DataFrame({"balance": [1.234, 5.678]})
    new.to_excel("new.xlsx", index=False)
    new.astype(str).map(Decimal).to_parquet("new.parquet")
    for path in ("new.xlsx", "new.parquet"):
        assert main(["predict", "model", path, "--out", "out.csv"]) == 0
        assert_allclose(pd.read_csv("out.csv").prediction, new.balance, atol=0.01)


def test_classes_that_are_signs_are_written_as_they_are():
    assert [*map(inert, ["+", "-", "-A1", -1])] == ["+", "-", "'-A1", -1]


@pytest.mark.parametrize("name", CONTENDERS)
@pytest.mark.parametrize("question", [{"target": "share"}, {"target": "kids", "time": "joined"}])
def test_every_model_that_can_be_recommended_can_be_saved(name, question, tmp_path):
    data = harness.prepare(TABLE[:50], **question)
    refit_and_save(CONTENDERS[name], data, tmp_path / "model")
    found = harness.load(tmp_path / "model", warm_up=False).predict(TABLE[:50])
    fitted, X = CONTENDERS[name].trial(setup_for(data)).fit(), data.encode(TABLE[:50])
    assert_array_equal(found.prediction, fitted.predict(X))
    if data.classes:
        assert_array_equal(found.iloc[:, 1:], fitted.predict_proba(X))


@pytest.mark.parametrize(
    "own",
    [LogisticRegression(), ensembles.DecisionTreeClassifier(monotonic_cst={"share": 0})],
    ids=["linear", "ours"],
)
def test_a_users_own_baseline_can_be_saved(own, tmp_path):
    data = harness.prepare(TABLE.assign(Churn=TABLE.city == "Köln"), "Churn", keep=["city"])
    refit_and_save(own_model(own, data), data, tmp_path / "model")
    found = harness.load(tmp_path / "model").predict(NEW).prediction
    assert_array_equal(found == "true", NEW.city == "Köln")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"save": "model", "against": {"k": KNeighborsClassifier()}, "choose": "k"},
            "Classifier cannot be",
        ),
        ({"save": "table.csv"}, "would replace"),
        ({"save": "table.csv/model"}, "cannot write"),
        ({"save": "."}, "not a file"),
    ],
)
def test_a_save_that_would_fail_is_refused_before_measuring(
    options, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("harness.comparing.steps.planning")
    monkeypatch.setattr("harness.measure.worker.Worker.start", lambda *_: None)
    TABLE.to_csv("table.csv", index=False)
    with pytest.raises(harness.InputError, match=message):
        harness.compare("table.csv", "Churn", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_the_command_a_frame_and_a_record_agree(model, predict):
    predictor = harness.load(model)
    expected = predictor.predict(NEW.set_axis(range(5, 35)))
    assert list(expected.index) == list(range(5, 35))
    assert [*map(predictor.predict, NEW.to_dict("records"))] == expected.to_dict("records")
    assert_array_equal(predictor.predict(pl.from_pandas(NEW)), expected)
    assert_array_equal(predictor.predict(NEW.astype(str).astype("category")), expected)
    status, (header, *rows), messages = predict(as_text(NEW))
    assert (status, header, messages) == (0, list(expected), "")
    assert_array_equal(np.array(rows)[:, 1:].astype(float), expected.iloc[:, 1:])
    assert {row[0] for row in rows} == {"no", f"'{FORMULA}"}


def test_layout_and_spelling_change_nothing(predict):
    expected = predict(as_text(NEW))[1]
    moved = NEW.assign(note="x", city=NEW.city.str.upper()).iloc[:, ::-1].rename(columns=str.title)
    text = f"Report\n\n{as_text(moved, sep=';')}\n\n"
    assert predict(text, encoding="cp1252")[1] == expected
    NEW.to_excel(workbook := io.BytesIO())
    assert predict(workbook.getvalue())[1] == predict(NEW.to_parquet())[1] == expected


def test_batches_keep_every_row_in_order(predict, monkeypatch):
    header, *rows = predict(as_text(NEW))[1]
    monkeypatch.setattr(sheet, "CELLS_AT_A_TIME", 1)
    assert predict(as_text(pd.concat([NEW] * 27)))[1] == [header, *rows * 27]
    assert predict(as_text(NEW[:0]))[:2] == (0, [header])


def test_an_encoding_that_shows_late_in_a_file_is_found(predict, monkeypatch):
    monkeypatch.setattr("harness.intake.files.DETECTED_BYTES", 100)
    text = as_text(NEW.sort_values("city", key=lambda city: ~city.str.startswith("New")))
    assert predict(text, encoding="cp1252") == predict(text)


def test_rows_with_few_values_keep_their_places(predict):
    header, *lines = as_text(NEW.assign(id="x")).splitlines()
    sparse = [",,,,,C1", *lines[:3], ",,,,,", *lines[3:], ',"New York, NY",,,,', ",,,,,C2"]
    found, plain = predict("\n".join([header, *sparse]))[1], predict(as_text(NEW))[1]
    assert len(found) == 1 + len(sparse)
    assert found[2:5] + found[6:-2] == plain[1:]


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ([",,,,,Ann Lee"], []),
        ([], [",,,,,", ",,,,,"]),
        ([], [f",Köln,{NEW.balance.sum():.2f},,{NEW.kids.sum()},Bo Li"]),
        ([",,EUR,%,count,"], [",,1,0.5,3,Total", ",,,,,Source: our books"]),
    ],
    ids=["a name alone", "empty cells", "a sum", "margins"],
)
def test_no_row_is_left_out_whatever_it_looks_like(first, last, predict):
    header, *lines = as_text(NEW.assign(name="x")).splitlines()
    status, (_, *found), messages = predict("\n".join([header, *first, *lines, *last]))
    assert (status, len(found)) == (0, len(first) + len(lines) + len(last))
    assert found[len(first) :][: len(lines)] == predict(as_text(NEW))[1][1:]
    if first and last:
        assert "'EUR, %, count', looks like a row of units" in messages
        assert "'Source: our books', looks like a note" in messages


@pytest.mark.parametrize(
    "style",
    [{"sep": ";", "decimal": ","}, *({"date_format": it} for it in ("%m/%d/%Y", "%d %b %Y"))],
    ids=str,
)
def test_another_spelling_that_leaves_no_doubt_is_read(style, predict):
    assert predict(as_text(NEW, **style)) == predict(as_text(NEW))


def test_unknown_values_are_missing_and_named(predict):
    odd, blank = NEW.astype(str), NEW.astype(str)
    odd.loc[3, ["city", "balance"]], blank.loc[3, ["city", "balance"]] = ["Oslo", "lots"], ""
    status, rows, messages = predict(as_text(odd))
    assert (status, rows) == predict(as_text(blank))[:2]
    assert all(word in messages for word in ("'city'", "'Oslo'", "'balance'", "'lots'"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_text(NEW.drop(columns=["city", "kids"])), "no columns 'city' and 'kids'"),
        (as_text(NEW.rename(columns={"city": "citty"})), "Did you mean 'citty'"),
        ("a,b\n1,2\n", "no columns 'joined', 'city'"),
        (as_text(pd.concat([NEW, NEW.kids], axis=1)), "more than one column is named 'kids'"),
        (as_text(NEW.assign(share=["4,74", *["0.5"] * 29])), "does not fit '4,74'"),
        (as_text(NEW.assign(balance="€12")), "'balance': it holds numbers, which does not fit"),
        (as_text(NEW.assign(balance="high")), "reads it as numbers, which does not fit 'high'"),
        (as_text(NEW.assign(city=["SP", "NY"] * 15)), "reads it as labels such as 'Köln'"),
        (as_text(NEW.assign(joined="6/7/2024")), "valid with the day first and with the month"),
        (as_text(NEW.assign(joined="45322")), "'joined': it holds dates as year-month-day"),
    ],
    ids=lambda text: text[:25],
)
def test_bad_input_exits_with_2_and_keeps_the_old_output(text, message, predict, tmp_path):
    (out := tmp_path / "out.csv").write_text("old")
    status, _, messages = predict(text, "--out", out)
    assert (status, out.read_text()) == (2, "old")
    assert message in messages
    assert {path.name for path in tmp_path.iterdir()} == {"new.csv", "out.csv"}


def test_the_output_never_replaces_an_input(predict, model, tmp_path):
    for path in (model, tmp_path / "new.csv"):
        assert "would replace" in predict(as_text(NEW), "--out", path)[2]


def test_a_file_that_is_no_model_is_refused():
    with pytest.raises(harness.InputError, match="not a saved model"):
        harness.load(__file__)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.model")), ids=lambda path: path.stem)
def test_the_command_takes_a_model_that_was_saved_from_python(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text())
    pd.DataFrame(expected["rows"]).iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    assert (
        main(["predict", str(path), str(tmp_path / "new.csv"), "--out", str(tmp_path / "out")]) == 0
    )
    outputs = np.reshape(expected["outputs"], (len(expected["rows"]), -1))
    assert_allclose(pd.read_csv(tmp_path / "out").iloc[:, -outputs.shape[1] :], outputs, atol=1e-12)


def test_a_model_of_an_array_takes_a_files_columns_in_order(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = NEW[["balance", "share"]]
    tree = ensembles.DecisionTreeClassifier().fit(frame.to_numpy(), TABLE[["Churn", "city"]][:30])
    ensembles.save(tree, "model")
    frame.to_csv("new.csv", index=False)
    assert main(["predict", "model", "new.csv", "--out", "out.csv"]) == 0
    found = pd.read_csv("out.csv")
    assert found.prediction_1.tolist() == TABLE.city[:30].tolist()
    assert set(found.prediction_0) == {"no", f"'{FORMULA}"}
    for text in (frame.to_csv(index=False, header=False), as_text(NEW)):
        Path("new.csv").write_text(text, "utf-8")
        assert main(["predict", "model", "new.csv"]) == 2
        assert "fitted without column names" in capsys.readouterr().err


PARTS = ("year", "month", "day of month", "weekday", "hour")
NUMBERS = ["1,5", "1.234,5", "(3)", "12 €", "12%", "-999", "1e3", "1e999", " 7 ", "x", "", None]
DATES = ["3/4/2021", "31.12.1969 11:59 PM", "2024-02-29T10:30+05:30", "30/2/2021", "3 Mar 21", None]


@pytest.mark.parametrize(
    ("reading", "cells"),
    [
        (Reading("numeric", "", NumberStyle(",", "€"), sentinel=-999.0), NUMBERS),
        (Reading("numeric", "", NumberStyle(".", "%")), ["1,234.5", *NUMBERS[2:]]),
        (Reading("numeric", "", NumberStyle(",")), [1.234, Decimal("1.234"), 2, np.inf, np.nan]),
        (Reading("numeric", "", NumberStyle()), [pd.Timedelta(days=2), dt.timedelta(seconds=1.5)]),
        (Reading("categorical", "", levels=("None", "a b", "1")), [" A  b", "none", None, "1.0"]),
        (Reading("categorical", "", levels=("1", "2.5")), [1.0, 2.5, 3, np.nan]),
        (Reading("datetime", "", DateStyle("%d-%m-%Y"), parts=PARTS), DATES),
        (Reading("datetime", "", DateStyle("%d-%b-%y"), parts=PARTS), DATES),
        (Reading("datetime", "", DateStyle("%Y%m%d"), parts=PARTS), [20240131, 5, np.nan]),
        (Reading("datetime", "", DateStyle(SERIAL), parts=PARTS), [45_322.5, "45322", *DATES]),
        (Reading("datetime", "", DateStyle("%d-%b-%y", 2020), parts=PARTS), DATES),
        (Reading("datetime", "", DateStyle(NO_DAY), parts=("hour",)), ["12:30 am", "9.05", "x"]),
        (
            Reading("datetime", "", DateStyle(), parts=PARTS),
            [pd.Timestamp(7, tz="CET", unit="D"), pd.NaT, dt.datetime(9999, 12, 31, tzinfo=dt.UTC)],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:In 'x'")
def test_a_record_is_read_as_a_frames_row_is(reading, cells):
    def outcome(encode, rows):
        try:
            return encode({"x": reading}, rows)
        except ValueError as error:
            return str(error)

    for cell in cells:
        by_frame = outcome(encode_frame, pd.DataFrame({"x": [cell]}))
        assert_array_equal(outcome(encode_record, {"X": cell}), by_frame, err_msg=repr(cell))


@pytest.mark.parametrize("path", sorted(SERVED.glob("*.model")), ids=lambda path: path.stem)
def test_a_file_of_any_release_predicts_what_it_did(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    found = harness.load(path).predict(pd.DataFrame(expected["rows"]))
    assert_allclose(found.iloc[:, -1], expected["outputs"], rtol=1e-12, atol=1e-12)


SERVICE = """
import json, sys
import pandas as pd
from numba.core.event import install_recorder
import {0}

model, rows = {0}.load(sys.argv[1]){1}, pd.DataFrame(json.loads(sys.argv[2]))
with install_recorder("numba:compiler_lock") as compiler:
    for size in (1, 100, 10_000):
        model.predict(rows.sample(size, replace=True))
assert not compiler.buffer, "a request waited for a kernel"
assert "{0}" == "harness" or "harness" not in sys.modules
"""


@pytest.mark.parametrize("start", [("harness", ""), ("ensembles", ".warm_up()")], ids=str)
@pytest.mark.parametrize("name", ["AdaBoost", "stacking"])
def test_after_the_manuals_start_no_request_waits_for_a_kernel(name, start):
    path = SERVED / f"{name}.v1.model"
    rows = json.dumps(json.loads(path.with_suffix(".json").read_text())["rows"])
    source = {"PYTHONPATH": str(Path(harness.__file__).parents[1])}
    command = [sys.executable, "-c", SERVICE.format(*start), path, rows]
    subprocess.run(command, check=True, env=os.environ | source)


def test_new_genotypes_keep_their_case():
    readings = {"gene": Reading("categorical", "", levels=("AA", "Aa", "aa"))}
    assert_array_equal(encode_frame(readings, pd.DataFrame({"gene": ["aa", " Aa"]})), [[2], [1]])
    assert_array_equal(encode_record(readings, {"gene": "Aa"}), [[1]])
