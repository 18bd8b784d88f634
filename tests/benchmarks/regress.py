"""Fail if the working tree's library is slower than a base commit's: `make regress BASE=main`.

Timings do not carry from one machine or hour to the next, so both are timed now, by turns, on the
working tree's cases. Noise only ever adds time, so a case's time is the least seen in any turn.
"""

import io
import json
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

MARGIN = 0.15
TURNS, RETRIALS = 2, 6

ROOT = Path(__file__).resolve().parents[2]
CASES = "tests/benchmarks/test_speed.py"


def git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"Cannot read the base. Give BASE a commit of this clone.\n{done.stderr.decode()}")
    return done.stdout


def export(base):
    """A copy of the base's library. It is kept, and so are the kernels compiled beside it."""
    tree = git("rev-parse", "--verify", f"{base}:ensembles").decode().strip()
    folder = ROOT / ".benchmarks" / tree
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        archive = git("archive", "--format=zip", "--prefix=ensembles/", tree)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(draft)
        draft.rename(folder)
    return folder


def measure(folder, cases):
    """Seconds by case, with the library in `folder`. No cases means all of them."""
    with TemporaryDirectory() as scratch:
        report = Path(scratch, "times.json")
        command = [
            *(sys.executable, "-m", "pytest", "--quiet", "--noconftest", "--benchmark-enable"),
            *(f"--benchmark-json={report}", "--override-ini", f'pythonpath="{folder.as_posix()}"'),
            *([f"{CASES}::{case}" for case in cases] or [CASES]),
        ]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        text = report.read_text("utf-8") if report.exists() else ""
    # The base may fail some cases, since it lacks what the working tree has added.
    if not text or (done.returncode and folder == ROOT):
        sys.exit(f"{done.stdout}{done.stderr}\nThe cases do not run with the library in {folder}.")
    results = json.loads(text)["benchmarks"]
    if {Path(each["extra_info"]["library"]).parents[1] for each in results} != {folder}:
        sys.exit(f"The cases did not import the library in {folder}.")
    return {each["name"]: each["stats"]["min"] for each in results}


def compare(time_base, time_tree):
    """Each shared case's time in the working tree, over its time in the base."""
    base = {}
    tree = {}
    suspects = []
    sides = [(time_base, base), (time_tree, tree)]
    for turn in range(1, TURNS + RETRIALS + 1):
        print(f"Turn {turn}: {', '.join(suspects) or 'every case'}", flush=True)
        for time_cases, least in sides:
            for case, seconds in time_cases(suspects).items():
                least[case] = min(seconds, least.get(case, seconds))
        sides.reverse()  # So that a machine that is slowing down favours neither.
        ratios = {case: tree[case] / base[case] for case in tree if case in base}
        if turn >= TURNS and not (suspects := too_slow(ratios)):
            break
    for case in tree.keys() - base.keys():
        print(f"Not compared, since the base cannot run it: {case}")
    return ratios


def too_slow(ratios):
    return [case for case, ratio in ratios.items() if ratio > 1 + MARGIN]


def report(ratios, base):
    for case, ratio in sorted(ratios.items(), key=lambda pair: pair[1]):
        print(f"{ratio - 1:+7.1%}  {case}")
    if slow := too_slow(ratios):
        sys.exit(f"More than {MARGIN:.0%} slower than {base}: {', '.join(slow)}")
    print(f"None of {len(ratios)} cases is more than {MARGIN:.0%} slower than {base}.")


if __name__ == "__main__":
    [base] = sys.argv[1:]
    report(compare(partial(measure, export(base)), partial(measure, ROOT)), base)
