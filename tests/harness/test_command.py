import signal
import subprocess
import sys
import time

import psutil
import pytest

from harness.cli import main
from harness.results.layout import CASES, REPORT
from harness.results.reading import Run
from harness.results.store import open_store
from tests.harness.made_up import info

SOME = ["--only", "tecator/linear", "--only", "tecator/*forest", "--threads", "1"]


@pytest.fixture(autouse=True)
def keep_signal_handler():
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


def test_bench_answers_reports_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["bench", *SOME]) == 0
    folder, printed = tmp_path / "ensembles-results" / "quick", capsys.readouterr()
    assert "tecator: A single model wins at 154 rows" in printed.out
    assert str((folder / REPORT).resolve()) in printed.out
    assert "A single model wins" in (folder / REPORT).read_text("utf-8")
    first = (folder / CASES).read_bytes()
    assert main(["bench", *SOME]) == 0
    assert "Ran 0 of " in capsys.readouterr().err
    assert (folder / CASES).read_bytes() == first


def wait_for_a_case(process, table):
    while not table.exists() or table.read_bytes().count(b"\n") < 2:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_stopped_run_keeps_its_cases_and_leaves_no_process(tmp_path, stop):
    command = [sys.executable, "-m", "harness", "bench", "--threads", "1", "--out", tmp_path]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for_a_case(process, tmp_path / CASES)
        children = process.children(recursive=True)
        getattr(process, stop)()
        _, message = process.communicate(timeout=60)  # Waits for all that share the pipe.
    assert children
    assert "Traceback" not in message
    if stop == "terminate" and sys.platform != "win32":
        assert (process.returncode, "resumes" in message) == (130, True)
    assert not Run.read(tmp_path).measured.empty
    with open_store(tmp_path, info(), planned_keys=[]):  # The lock went with the process.
        pass


def test_a_pattern_that_matches_nothing_lists_what_there_is(tmp_path, capsys):
    assert main(["bench", "--only", "magik", "--out", str(tmp_path / "run")]) == 2
    assert "magic" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_file_in_place_of_the_folder_is_explained(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert main(["bench", *SOME, "--out", str(tmp_path / "taken")]) == 2
    assert "--out" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [[], ["bench", "--threads", "0"], ["bench", "--suite", "x"]])
def test_bad_arguments_exit_with_2(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
