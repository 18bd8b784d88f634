"""Every file that we replace is drafted beside its target."""

import os
import stat
from pathlib import Path

import pytest

import ensembles
from ensembles.io.replacing import replacing
from harness.serving.command import destination
from tests.harness.made_up import case, write_run


def save_a_model(folder):
    ensembles.save(ensembles.DecisionTreeRegressor().fit([[0], [1]], [0, 1]), folder / "model")


def write_predictions(folder):
    with destination(folder / "predictions.csv") as file:
        file.write(b"prediction\n")


def record_a_run(folder):
    write_run(folder, "quick", [case()], squares=[{"root": 1}])


@pytest.mark.parametrize("write", [save_a_model, write_predictions, record_a_run])
def test_a_draft_lies_in_the_folder_whose_access_rights_it_must_inherit(
    write, tmp_path, monkeypatch
):
    moves, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: moves.append(paths) or replace(*paths))
    write(tmp_path)
    assert [draft.parent for draft, _ in moves] == [target.parent for _, target in moves] != []
    assert list(tmp_path.rglob("*.draft")) == []


def test_an_interruption_leaves_the_old_file_and_no_draft(tmp_path):
    def write_a_part():
        with replacing(path) as draft:
            draft.write(b"new")
            raise KeyboardInterrupt

    (path := tmp_path / ("n" * 100)).write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_a_part()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_the_draft_of_a_private_file_is_private_too(tmp_path):
    (path := tmp_path / "private").touch(0o400)
    with replacing(path) as draft:
        assert stat.S_IMODE(Path(draft.name).stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == 0o400
