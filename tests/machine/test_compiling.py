"""What is loaded and compiled, and when. Each case needs a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba import jit
from numba.core.codegen import JITCodeLibrary
from numba.core.dispatcher import Dispatcher

import ensembles
from ensembles.machine.compiling import subroutine

PACKAGE = Path(ensembles.__file__).parent
WORK = """
import numpy as np
import ensembles

X = np.random.default_rng(0).normal(size=(60, 3))
X[:, 2], X[::9, 1] = np.arange(60) % 4, np.nan
y = np.digitize(X[:, 0] + X[:, 2] % 2, [0, 1])
for model in (
    ensembles.DecisionTreeClassifier(criterion="entropy", ccp_alpha=0.01),
    ensembles.RandomForestRegressor(2, max_depth=3),
    ensembles.ExtraTreesClassifier(2, max_depth=3),
    ensembles.GradientBoostingClassifier(n_estimators=2, subsample=0.8),
    ensembles.GradientBoostingRegressor(n_estimators=2, loss="huber", monotonic_cst=[1, 0, 0]),
):
    model.set_params(categorical_features=[2], random_state=0).fit(X, y)
    print(*getattr(model, "predict_proba", model.predict)(X).ravel())
"""
RECORDED = """
from numba.core import event

with event.install_recorder("numba:compile") as recorder:
    exec({!r})
print(len(recorder.buffer))
"""


def run(code, folder=PACKAGE.parent, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture(scope="module")
def compiled_answers():
    return np.array(run(WORK), float)


def test_a_second_process_compiles_nothing(compiled_answers):
    *answers, compilations = run(RECORDED.format(WORK))
    assert compilations == "0"
    assert np.array(answers, float).tolist() == compiled_answers.tolist()


def test_an_edit_to_a_callee_in_a_sub_folder_is_compiled(tmp_path):
    """The kernel's own file does not change, and that is all that Numba watches."""
    shutil.copytree(PACKAGE, tmp_path / "ensembles", ignore=shutil.ignore_patterns("__pycache__"))
    code = """
import numpy as np
from ensembles.learn.common.rows import new_rows
from ensembles.learn.losses.derivatives import derive_all, formula_number
from ensembles.learn.losses.regression import Squared

rows = new_rows(np.ones(1), np.ones(1), np.zeros(1, np.uint8), 1)
derive_all(rows, formula_number(Squared()), 0.0)
print(rows.derivatives[0, 0, 0], derive_all.stats.cache_hits.total())
"""
    assert [run(code, tmp_path), run(code, tmp_path)] == [["-1.0", "0"], ["-1.0", "1"]]
    callee = tmp_path / "ensembles/learn/losses/regression.py"
    callee.write_text(callee.read_text().replace("scores - targets", "scores - targets * 3.0"))
    assert run(code, tmp_path) == ["-3.0", "0"]


def test_plain_python_gives_the_same_answers(compiled_answers):
    answers = np.array(run(WORK, NUMBA_DISABLE_JIT="1"), float)
    assert answers == pytest.approx(compiled_answers)


def test_importing_compiles_nothing_and_loads_only_the_dependencies(tmp_path):
    code = """
import sys
import narwhals, numba, numpy, scipy.integrate, sklearn.linear_model, tqdm
before = {name.split(".")[0] for name in sys.modules} | sys.stdlib_module_names
import ensembles
print(*{name.split(".")[0] for name in sys.modules} - before)
"""
    assert run(RECORDED.format(code), NUMBA_CACHE_DIR=str(tmp_path)) == ["ensembles", "0"]


def test_no_kernel_counts_references():
    """Counting is atomic, and between threads it can cost more than the work itself."""
    modules = [module for name, module in sys.modules.items() if name.startswith("ensembles.")]
    things = [thing for module in modules for thing in vars(module).values()]
    kernels = [thing for thing in things if isinstance(thing, Dispatcher)]
    assert len(kernels) > 10
    assert [one for one in kernels if one.targetoptions.get("_nrt") is not False] == []

    @subroutine
    def pick(first, second):
        if first[0]:
            return first
        return second

    # A cached kernel hides its code, so this one is compiled afresh with the same options.
    options = kernels[0].targetoptions
    probe = jit(**options)(lambda array: pick(array[1:], array[2:])[0])
    assert probe(np.arange(3)) == 1
    assert "NRT_incref" not in probe.inspect_llvm(probe.signatures[0])


def test_a_subroutine_is_optimised_only_within_its_kernel(monkeypatch):
    optimised, optimise = [], JITCodeLibrary._optimize_final_module

    def noting(library):
        optimised.append(library.name.split(".")[-1])
        optimise(library)

    monkeypatch.setattr(JITCodeLibrary, "_optimize_final_module", noting)

    @subroutine
    def callee(number):
        return number + 1

    @jit
    def caller(number):
        return callee(number)

    assert caller(1) == 2
    assert "caller" in optimised
    assert "callee" not in optimised
