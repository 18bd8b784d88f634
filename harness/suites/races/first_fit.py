"""The wait for Numba: a first fit with an empty cache, and the same in the next process."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from harness.results.layout import Row
from harness.suites.races import fresh_process


def in_fresh_process(estimator: str, cache: str) -> Row:
    script = subprocess.run(
        [sys.executable, "-m", fresh_process.__name__, estimator],
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
        capture_output=True,
        text=True,
        check=False,
    )
    if script.returncode:
        raise RuntimeError(f"{estimator} failed in a fresh process: {script.stderr[-200:]}")
    return json.loads(script.stdout)


def first_fit(threads: int) -> Iterator[Row]:
    """The processes inherit `threads` from the worker's environment."""
    for estimator in ("GradientBoostingClassifier", "RandomForestClassifier"):
        with TemporaryDirectory() as cache:
            for state in ("empty", "filled"):
                yield {"estimator": estimator, "cache": state} | in_fresh_process(estimator, cache)
