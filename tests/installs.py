"""Install the project as a user would, and run each command: `make check-install FROM=wheel`.

The environment is new, has no extras or pins, and lies outside the clone, in a path with spaces.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
ROWS = 200


def run(*command, cwd):
    print("+", *command, flush=True)
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout.decode()


def package(source, folder):
    """What to give pip. A git URL installs the last commit, and the others the working tree."""
    if source == "git":
        return f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "hatchling", "build", "-t", source, "-d", folder / "dist", cwd=ROOT)
    return next((folder / "dist").iterdir())


def lowest_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [requirement.replace(">=", "==") for requirement in project["dependencies"]]


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def check_no_site(python, folder):
    """The commands then show that they need neither the site's generator nor its packages."""
    found = "from importlib.util import find_spec as find; print(find('harness.site'))"
    assert run(python, "-c", found, cwd=folder).strip() == "None"


def check_bench(command, folder):
    run(command, "bench", "--only", "tecator/*/100", "--out", "bench run", cwd=folder)
    assert {row["status"] for row in read(folder / "bench run/results.csv")} == {"ok"}
    assert "tecator" in (folder / "bench run/report.html").read_text("utf-8")


def check_compare_and_predict(command, folder):
    sizes = [(row * 37 % 101, ("north", "south")[row % 3 == 0]) for row in range(ROWS)]
    answers = ["yes" if (size > 50) == (side == "north") else "no" for size, side in sizes]
    lines = [f"{size},{side},{answer}" for (size, side), answer in zip(sizes, answers, strict=True)]
    (folder / "my table.csv").write_text("\n".join(["size,side,sold", *lines]), "utf-8")

    options = ("--target", "sold", "--budget", "10m", "--json", "--save", "my model")
    answer = json.loads(run(command, "compare", "my table.csv", *options, cwd=folder))
    assert {model["status"] for model in answer["models"]} <= {"ok", "skipped"}, answer

    run(command, "predict", "my model", "my table.csv", "--out", "my answers.csv", cwd=folder)
    assert [row["prediction"] for row in read(folder / "my answers.csv")] == answers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=["wheel", "sdist", "git"])
    parser.add_argument("--lowest", action="store_true", help="the oldest declared dependencies")
    options = parser.parse_args()
    with TemporaryDirectory(prefix="install check ") as name:
        folder = Path(name)
        venv.create(folder / "env", with_pip=True)
        scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
        wanted = [package(options.source, folder), *(lowest_versions() if options.lowest else [])]
        run(scripts / "python", "-m", "pip", "install", "--quiet", *wanted, cwd=folder)
        check_no_site(scripts / "python", folder)
        check_bench(scripts / "ensembles", folder)
        check_compare_and_predict(scripts / "ensembles", folder)
    print(f"The {options.source} install runs bench, compare and predict.")


if __name__ == "__main__":
    main()
