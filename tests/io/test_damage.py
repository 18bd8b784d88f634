"""A bad file raises ValueError, and a bad write costs nothing."""

import io
import json
import os
import random
import re
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge

import ensembles
from ensembles.estimators.core.checks import check_model
from ensembles.io import saving
from ensembles.io.archive import read_archive, write_archive
from ensembles.io.document import write_document
from ensembles.io.trees import model_fields, model_from
from tests.samples import each, messy_frame, named, numbers, outputs, small, target_for

FRAME, SIGNAL = messy_frame(60)
FAMILIES = named(
    "RandomForestRegressor",
    "BaggingClassifier",
    "GradientBoostingClassifier",
    "RUSBoost",
    "StackingClassifier",
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def fitted(kind):
    model = small(kind)
    return model.fit(FRAME, target_for(model, SIGNAL))


def sealed(path, document, blocks):
    """Write a file whose checksums are right, whatever it holds."""
    with path.open("wb") as file:
        write_archive(file, document, blocks)
    return path


def rezipped(path, change=lambda entries: None, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(entries)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def test_a_cut_or_a_flipped_bit_never_changes_a_prediction(path):
    model, generator = fitted(ensembles.DecisionTreeRegressor), random.Random(0)
    ensembles.save(model, path)
    whole = path.read_bytes()
    for size in range(0, len(whole), 53):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="Cannot load"):
            ensembles.load(path)
    # The zip's own records lie at both ends.
    for at in [*range(-330, 60), *generator.sample(range(len(whole)), 200)]:
        changed = bytearray(whole)
        changed[at] ^= 1 << generator.randrange(8)
        path.write_bytes(changed)
        try:
            loaded = ensembles.load(path)
        except ValueError:
            continue
        assert_array_equal(loaded.predict(FRAME), model.predict(FRAME))


def replacing(name, old, new):
    return lambda entries: entries.update({name: entries[name].replace(old, new)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (replacing("header.json", b'"version": 1', b'"version": 2'), "version 2.*newer release"),
        (replacing("model.json", b"Ayr", b"Air"), "altered"),
        (replacing("arrays.bin", b"\x02", b"\x03"), "altered"),
        (lambda entries: entries.pop("header.json"), "not a saved model"),
        (lambda entries: entries.update({"header.json": b" " * 10**7}), "times as large"),
    ],
)
def test_a_file_may_be_zipped_again_but_not_changed(change, message, path):
    ensembles.save(fitted(ensembles.DecisionTreeRegressor), path)
    ensembles.load(rezipped(path))
    with pytest.raises(ValueError, match=message):
        ensembles.load(rezipped(path, change))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"kind":"trees"', '"kind":"os.system"', "needs a newer release"),
        ('"seeds"|"split_seed"', '"__class__"', "newer release"),
        ('"type":"f8"', '"type":"O8"', "no arrays of type"),
        (r'"shape":\[1]', '"shape":[1000000000000]', "array"),
        ('"start":0', '"start":99999999', "outside the file"),
        ('"link":"softmax"|"link":"logistic"', '"link":"identity"', "estimator's outputs"),
        (r'"predict_proba"\]', '"fit"]', "'methods'"),
        ('"shared_columns":.*?}', '"shared_columns":null', "ensemble's columns"),
        ('"n_jobs":null', '"n_jobs":"all"', "n_jobs"),
        ("^.*$", "[" * 10**5, "damaged"),
    ],
    ids=lambda text: text[:20],
)
def test_a_forged_document_is_refused(old, new, message, path):
    document, blocks = write_document(fitted(ensembles.StackingClassifier), ())
    with pytest.raises(ValueError, match=message):
        ensembles.load(sealed(path, re.sub(old, new, document), blocks))


def put(name, at, value):
    return lambda fields: fields[name].__setitem__(at, value)


def flip(name, at, bits):
    return lambda fields: fields[name].__setitem__(at, fields[name][at] ^ bits)


def swap_a_numeric_and_a_categorical_column(fields):
    rules = fields["rules"]
    rules[(rules & 2).argmax()] &= 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (put("sizes", 0, 2**62), "do not add up"),
        (put("jumps", 0, 0), "number of leaves"),
        (put("jumps", 0, 2**32 - 1), "outside its tree"),
        (put("jumps", 0, 2), "no parent"),
        (put("thresholds", 0, np.nan), "not a number"),
        (flip("rules", 0, 1 << 20), "column that the model does not have"),
        (flip("rules", 0, 2), "wrong type or shape"),
        (swap_a_numeric_and_a_categorical_column, "whether it is categorical"),
        (put("set_sizes", 0, 0), "do not add up"),
        (put("set_entries", 0, -1), "out of order"),
        (put("set_entries", 0, 1 << 32), "out of order"),
        (flip("set_entries", 0, 1 << 4), "unknown level"),
        (put("outputs", 0, 1), "score that the model does not have"),
        (put("outputs", 0, -1), "score that the model does not have"),
        (put("values", 0, np.inf), "not finite"),
        (lambda fields: fields.update(values=fields["values"][1:]), "wrong type or shape"),
        (lambda fields: fields.update(outputs=fields["outputs"] * 1.0), "wrong type or shape"),
        (lambda fields: fields.update(baseline=np.zeros(2)), "link does not suit"),
        (lambda fields: fields.update(divisor=0.0), "divisor"),
    ],
)
def test_each_fault_of_the_trees_is_found(change, message):
    booster = fitted(ensembles.GradientBoostingClassifier)
    fields = model_fields(booster.state_.model)
    change(fields)
    with pytest.raises(ValueError, match=message):
        check_model(model_from(fields), booster.state_.columns)


def test_an_initial_estimator_must_fit_the_scores(path):
    X, y = numbers()
    booster = small(ensembles.GradientBoostingRegressor, init=Ridge()).fit(X, y)
    for initial in (Ridge().fit(X, X), LogisticRegression().fit(X, y > 0)):
        booster.state_.initial = initial
        with pytest.raises(ValueError, match="initial estimator"):
            ensembles.load(sealed(path, *write_document(booster, ())))


def without(name):
    return lambda fitted: fitted.pop(name)


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (ensembles.DecisionTreeClassifier(), without("classes"), "outputs"),
        (ensembles.AdaBoostClassifier(), without("classes"), "only a classifier"),
        (ensembles.BrownBoostClassifier(), without("time_left"), "'time_left'"),
        (ensembles.BaggingRegressor(), without("tree"), "tree is missing"),
        (ensembles.BaggingRegressor(Ridge()), without("member_classes"), "member_classes"),
        (ensembles.BaggingRegressor(), lambda it: it.update(oob_score=None), "'oob_score'"),
        (ensembles.BaggingRegressor(), lambda it: it["seeds"].pop(), "do not match"),
        (ensembles.GradientBoostingRegressor(), without("initial"), "'initial'"),
        (ensembles.GradientBoostingRegressor(), lambda it: it["rounds"][0].pop(), "'rounds'"),
        (
            ensembles.RandomForestRegressor(quantiles=True),
            lambda it: it["spread"].pop(),
            "'spread'",
        ),
    ],
)
def test_a_field_that_is_missing_or_of_another_shape_is_refused(model, change, message, path):
    X, signal = numbers(60)
    text, blocks = write_document(model.fit(X, target_for(model, signal)), ())
    change((document := json.loads(text))["fitted"])
    with pytest.raises(ValueError, match=message):
        ensembles.load(sealed(path, json.dumps(document), blocks))


def mutated(document, blocks, generator):
    if generator.random() < 0.5:
        changed = bytearray(blocks)
        changed[generator.randrange(len(changed))] ^= 1 << generator.randrange(8)
        return document, changed
    token = generator.choice([*re.finditer(r'(?<=[:,\[])(-?[\d.]+|null|"[^"]*")(?!:)', document)])
    other = json.dumps(generator.choice([-1, 0, 1, 3, 2**40, 0.5, None, "u1", [], True]))
    return document[: token.start()] + other + document[token.end() :], blocks


@each(FAMILIES)
@pytest.mark.filterwarnings("ignore")
def test_forgeries_with_sound_checksums_cannot_crash_a_kernel(kind, path):
    ensembles.save(fitted(kind), path)
    document, blocks = read_archive(io.BytesIO(path.read_bytes()))
    generator, many, refused = random.Random(0), pd.concat([FRAME] * 35), 0
    for _ in range(100):
        text, changed = mutated(document.decode(), blocks, generator)
        try:
            loaded = ensembles.load(sealed(path, text, [changed]))
        except ValueError:
            refused += 1
            continue
        with suppress(ValueError):  # a column may have been renamed
            assert len(outputs(loaded, FRAME[:1])) + len(outputs(loaded, many)) == 1 + len(many)
    assert 20 < refused < 90


@pytest.mark.parametrize("failure", [OSError("the disk is full"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(failure, path, monkeypatch):
    path.write_bytes(b"old")

    def fail(file, *content):
        file.write(b"half")
        file.flush()
        assert path.read_bytes() == b"old"  # which is what a kill would leave
        raise failure

    monkeypatch.setattr(saving, "write_archive", fail)
    with pytest.raises(type(failure)):
        ensembles.save(fitted(ensembles.DecisionTreeRegressor), path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


def test_a_model_that_would_not_load_replaces_nothing(path):
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="max_depth"):
        ensembles.save(fitted(ensembles.DecisionTreeRegressor).set_params(max_depth=-1), path)
    assert path.read_bytes() == b"old"


@pytest.mark.skipif(os.name == "nt", reason="modes and links are POSIX's")
def test_saving_keeps_a_files_mode_and_the_link_to_it(path):
    path.touch(0o600)
    (link := path.with_name("link")).symlink_to(path)
    ensembles.save(fitted(ensembles.DecisionTreeRegressor), link)
    assert link.is_symlink()
    assert (path.stat().st_mode & 0o777, path.read_bytes()[:2]) == (0o600, b"PK")
