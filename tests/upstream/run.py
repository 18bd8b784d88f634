"""Run scikit-learn's own tree and ensemble tests, from its wheel, on this library's classes.

    python -m tests.upstream.run [--record] [pytest options]

Some fail by design, as docs/library/differences.md explains. A file beside this one lists them for
the installed scikit-learn, and `--record` rewrites it. Any other failure fails the run.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree

import ensembles

SUITES = {
    sklearn.tree: ["tree", "monotonic_tree"],
    sklearn.ensemble: [
        "bagging",
        "common",
        "forest",
        "gradient_boosting",
        "stacking",
        "voting",
        "weight_boosting",
    ],
}


EXPECTED = Path(__file__).with_name(f"failures-{sklearn.__version__}.txt")


class Expectations:
    """A pytest plugin that excuses the listed tests, and notes which others fail."""

    def __init__(self, expected):
        self.expected, self.failed = expected, set()

    def pytest_collection_modifyitems(self, items):
        for item in items:
            if item.nodeid in self.expected:
                # Not strict: a few turn on rounding, which differs between processors.
                item.add_marker(pytest.mark.xfail(strict=False))

    def pytest_runtest_setup(self):
        np.random.seed(0)  # noqa: NPY002 (some tests give no random_state)

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.failed.add(report.nodeid)


def run(arguments, plugin):
    files = []
    for package, suites in SUITES.items():
        for name in set(package.__all__) & set(ensembles.__all__):
            setattr(package, name, getattr(ensembles, name))
        files += [str(Path(package.__file__).parent / f"tests/test_{suite}.py") for suite in suites]
    root = str(Path(sklearn.__file__).parent)
    options = ["-c", os.devnull, "--rootdir", root, "-p", "no:cacheprovider"]
    return pytest.main([*options, "-q", "--disable-warnings", *arguments, *files], [plugin])


def record():
    plugin = Expectations(set())
    status = run(["--tb=no", "-rN"], plugin)
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return status
    EXPECTED.write_text("".join(f"{name}\n" for name in sorted(plugin.failed)), "utf-8")
    return 0


def main(arguments):
    if arguments == ["--record"]:
        return record()
    if not EXPECTED.exists():
        return f"No failures are listed for scikit-learn {sklearn.__version__}. Use --record."
    expected = set(EXPECTED.read_text("utf-8").splitlines())
    return run(["--tb=short", "-rfEX", *arguments], Expectations(expected))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
