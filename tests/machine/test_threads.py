"""Threads, forks and Ctrl-C."""

import _thread
import multiprocessing
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_array_equal
from sklearn.base import clone

import ensembles
from ensembles.machine import threads
from tests.samples import numbers, outputs, target_for

MODELS = [
    ensembles.DecisionTreeRegressor(max_depth=8),
    ensembles.RandomForestClassifier(12, max_depth=8, oob_score=True, max_samples=0.3),
    ensembles.ExtraTreesRegressor(6, max_depth=8),
    ensembles.BaggingRegressor(n_estimators=6, max_samples=0.1, max_features=0.7),
    ensembles.AdaBoostClassifier(n_estimators=3),
    ensembles.GradientBoostingRegressor(n_estimators=4, max_depth=7),
    ensembles.GradientBoostingRegressor(n_estimators=3, loss="huber", max_features=3),
    ensembles.GradientBoostingClassifier(n_estimators=4, subsample=0.6, n_iter_no_change=2),
    ensembles.GradientBoostingClassifier(n_estimators=3, max_depth=None, max_leaf_nodes=12),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


@pytest.fixture(autouse=True)
def _many_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)


def fit_and_predict(model, n_jobs, rows=30_000):
    X, signal = numbers(rows, 9)
    X[:, 3], X[:, 4] = np.rint(X[:, 0] * 2), np.rint(X[:, 1] * 200)
    X[::7, 0] = np.nan
    model = clone(model).set_params(n_jobs=n_jobs, random_state=0, categorical_features=[3, 4])
    model.fit(X, target_for(model, signal), np.linspace(0, 2, rows))
    return model, outputs(model, X)


def learned(model):
    members = np.ravel(model.estimators_) if hasattr(model, "estimators_") else [model]
    names = ("feature", "threshold", "value", "impurity", "missing_go_to_left")
    arrays = [getattr(member.tree_, name) for member in members for name in names]
    arrays += [getattr(model, name, 0) for name in ("train_score_", "oob_score_")]
    return b"".join(np.asarray(array).tobytes() for array in arrays)


@each_model
def test_any_number_of_threads_gives_the_same_bits(model, monkeypatch):
    first, expected = fit_and_predict(model, 1)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(start(thread)))
    for n_jobs in (2, 3, 5):
        other, predictions = fit_and_predict(model, n_jobs)
        assert learned(other) == learned(first)
        assert_array_equal(predictions, expected)
    assert len(started) >= 3  # a thread that finishes early may stand in for the next


def test_a_million_rows_are_predicted_alike_every_time():
    X, y = numbers(1_000_000, 3)
    forest = ensembles.RandomForestRegressor(4, max_depth=6).fit(X[:999], y[:999])
    assert len({forest.set_params(n_jobs=jobs).predict(X).tobytes() for jobs in (1, 5, 5)}) == 1


def test_concurrent_calls():
    models = MODELS[2:] * 2
    expected = [fit_and_predict(model, 2, 6000) for model in MODELS[2:]] * 2
    X = numbers(6000, 9)[0]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda model: fit_and_predict(model, 2, 6000), models))
        shared = list(pool.map(expected[0][0].predict, [X] * 8))
    for (_, predictions), (_, wanted) in zip(results, expected, strict=True):
        assert_array_equal(predictions, wanted)
    assert_array_equal(shared, [expected[0][0].predict(X)] * 8)


def test_a_thread_can_fit_after_the_main_one_has_ended():
    code = """
import threading
import numpy as np
from ensembles import GradientBoostingRegressor

def fit():
    threading.main_thread().join()
    X = np.random.default_rng(0).normal(size=(30_000, 9))
    print(GradientBoostingRegressor(n_estimators=2, n_jobs=2).fit(X, X[:, 0]).n_estimators_)

threading.Thread(target=fit).start()
"""
    root = Path(ensembles.__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=root, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["2"], done.stderr


def test_an_error_in_one_part_stops_the_rest_and_is_raised():
    signals, begun = threads.new_signals(), []

    def work(index):
        begun.append(index)
        if index == 1:
            raise MemoryError
        while not signals[threads.STOP]:
            time.sleep(0.001)

    with pytest.raises(MemoryError):
        threads.in_parallel(work, 9, 2, 1.0, signals)
    assert sorted(begun) == [0, 1]


def test_a_helper_that_fails_does_not_leave_its_leader_waiting():
    def serve(member):
        raise MemoryError

    wait = njit(nogil=True)(threads.barrier)
    with pytest.raises(MemoryError), threads.team(2, serve) as leader:
        has_met = wait(leader)
    assert not has_met


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("model", [MODELS[2], MODELS[5]], ids=["forest", "boosting"])
def test_a_forked_child_can_fit(model):
    _, expected = fit_and_predict(model, 3)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        _, predictions = pool.apply_async(fit_and_predict, (model, 3)).get(timeout=120)
    assert_array_equal(predictions, expected)


@pytest.mark.parametrize(
    "model",
    [
        ensembles.DecisionTreeClassifier(),
        ensembles.RandomForestClassifier(10_000, max_features=None, n_jobs=2),
        ensembles.AdaBoostClassifier(ensembles.DecisionTreeClassifier()),
        ensembles.GradientBoostingClassifier(n_estimators=10**6, n_jobs=1),
        ensembles.GradientBoostingClassifier(n_estimators=10**6, n_jobs=3),
    ],
    ids=["tree", "forest", "adaboost", "boosting alone", "boosting in a team"],
)
def test_ctrl_c_stops_a_fit_within_a_second(model):
    # Labels that alternate make a chain of splits, which takes minutes to grow.
    X, y = np.arange(200_000.0)[:, None], np.arange(200_000) % 2
    ensembles.DecisionTreeClassifier().fit(X[:9], y[:9])  # compile before the clock starts
    ensembles.RandomForestClassifier(1).fit(X[:9], y[:9]).predict(X[:9])
    ensembles.GradientBoostingClassifier(n_estimators=1).fit(X[:9], y[:9])
    threads_before, sent = threading.active_count(), []
    timer = threading.Timer(0.5, lambda: (sent.append(time.monotonic()), _thread.interrupt_main()))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs have none
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
        assert time.monotonic() - sent[0] < 1
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, handler)
    assert threading.active_count() == threads_before
    assert not hasattr(model, "classes_")
