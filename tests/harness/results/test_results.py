import errno
import json
import os

import pytest

from harness.errors import InputError
from harness.measure.provenance import this_host
from harness.report.views import view_of
from harness.results.layout import CASES, INFO, REPORT, machine_name
from harness.results.reading import Run
from harness.results.store import open_store
from tests.harness.made_up import case, info, keys_of, write_run

ROWS = [case(repeat=repeat) for repeat in range(3)]


def reopen(folder, suite="quick", rows=ROWS, **changes):
    return open_store(folder, info(suite, **changes), keys_of(rows))


@pytest.fixture
def folder(tmp_path):
    return write_run(tmp_path / "run", "quick", ROWS)


def test_a_remeasured_case_replaces_its_row(folder):
    with reopen(folder, fingerprint="new") as store:
        store.add(CASES, [case(repeat=1, loss=7.0, identity="new-1")])
        assert sorted(Run.read(folder).cases.loss) == [1, 1, 7]
    assert len((folder / CASES).read_text().splitlines()) == 1 + len(ROWS)
    assert Run.read(folder).outdated == 2


def test_times_from_unlike_machines_never_reach_one_chart(tmp_path):
    desktop, laptop = info().machine, info().machine | {"cpu": "Slow CPU"}
    rows = [row | {"machine": machine_name(desktop)} for row in ROWS]
    with reopen(write_run(tmp_path, "quick", rows), machine=laptop) as store:
        store.add(CASES, [case(repeat=1, fit_seconds=9.0, machine=machine_name(laptop))])
    view = view_of(Run.read(tmp_path))
    assert view.grid.models.fit_seconds.tolist() == [9]
    assert "Slow CPU" in view.source
    assert "2 cases from another kind of machine" in view.caveats[-1]
    assert (tmp_path / CASES).read_text().count("Test CPU") == 2


def test_two_generations_under_one_brand_are_unlike_machines(monkeypatch):
    monkeypatch.setattr("cpuinfo.get_cpu_info", lambda: {"brand_raw": "AMD EPYC"})
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", ["znver3", "znver5"].pop)
    names = {this_host.__wrapped__().machine["cpu"] for _ in range(2)}
    assert names == {"AMD EPYC znver3", "AMD EPYC znver5"}


def test_a_case_that_is_no_longer_planned_is_dropped(folder):
    with reopen(folder, rows=ROWS[:2]):
        assert len(Run.read(folder).cases) == 2


def test_a_run_that_measures_nothing_changes_nothing(folder):
    before = [(folder / name).read_bytes() for name in (CASES, INFO)]
    with reopen(folder, date="2030-01-01"):
        pass
    assert [(folder / name).read_bytes() for name in (CASES, INFO)] == before


def test_an_append_cut_at_any_byte_loses_only_its_own_case(tmp_path):
    whole = (write_run(tmp_path / "whole", "quick", ROWS) / CASES).read_bytes()
    folder = write_run(tmp_path / "cut", "quick", ROWS[:2])
    for length in range((folder / CASES).stat().st_size, len(whole), 17):
        (folder / CASES).write_bytes(whole[:length])
        assert len(Run.read(folder).cases) == 2
    with reopen(folder) as store:
        store.add(CASES, ROWS[2:])
    assert (folder / CASES).read_bytes() == whole


def test_a_full_disk_is_explained_and_loses_nothing(folder, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(InputError, match="No space left"), reopen(folder):
        pass
    assert len(Run.read(folder).cases) == len(ROWS)


def test_a_second_run_in_the_same_folder_is_refused(folder):
    with reopen(folder), pytest.raises(InputError, match="another run"), reopen(folder):
        pass


def test_another_suites_folder_is_refused(folder):
    with pytest.raises(InputError, match="holds the quick suite"), reopen(folder, "speed"):
        pass


@pytest.mark.parametrize("name", [CASES, INFO, REPORT])
def test_someone_elses_file_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=name), reopen(tmp_path):
        pass
    files = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert files == {name: "a,b\n1,2\n"}


def newer(text):
    return json.dumps(json.loads(text) | {"format": 99, "unknown": 1})


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        (INFO, None, "is missing"),
        (CASES, None, "is missing"),
        (INFO, lambda text: text[:30], "is damaged"),
        (INFO, lambda text: "[]", "is damaged"),
        (INFO, newer, "has format 99"),
        (CASES, lambda text: "", "is damaged"),
        (CASES, lambda text: text[:-30], "holds 2 of the 3"),
        (CASES, lambda text: text.replace(",loss,", ",lost,"), "no column loss"),
        (CASES, lambda text: text.replace("rmse,1,", "rmse,oops,"), "is damaged"),
        (CASES, lambda text: text.replace("rmse,1,", "rmse,,"), "lacks its loss"),
    ],
)
def test_bad_results_name_the_file_and_the_command(folder, name, spoil, message):
    path = folder / name
    path.write_text(spoil(path.read_text())) if spoil else path.unlink()
    with pytest.raises(InputError, match=message) as error:
        Run.read(folder)
    assert str(path) in str(error.value)
    assert "ensembles bench --suite quick --out" in str(error.value)
