"""What a result came from: the code, the packages and the machine."""

import hashlib
import platform
import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any, NamedTuple

import cpuinfo
import loky
import psutil
from llvmlite import binding as llvm

from harness.models.needs import installed_version
from harness.results.layout import RunInfo, machine_name

HARNESS = Path(__file__).parents[1]
# All that can change a case's measurement, which leaves out the analysis and the charts.
MEASURING_CODE = ("data", "intake", "measure", "models", "suites/races")
SITE = HARNESS / "site"  # Only a clone has it.
PACKAGES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def digest_files(paths: Iterable[Path]) -> str:
    hashes = (hashlib.sha256(path.read_bytes()).hexdigest() for path in paths)
    return digest("".join(sorted(hashes)))


def files_in(folders: Iterable[Path]) -> set[Path]:
    return {path for top in folders for glob in ("*.py", "*.parquet") for path in top.rglob(glob)}


def code_digest(parts: Iterable[str]) -> str:
    """Of the library, and of what a wheel has of these folders of the harness."""
    library = util.find_spec("ensembles")
    assert library and library.origin  # noqa: PT018
    folders = [Path(library.origin).parent, *(HARNESS / name for name in parts)]
    return digest_files(files_in(folders) - files_in([SITE]))


def commit() -> str | None:
    """None outside a clone of this project, even where it is installed inside someone else's."""
    if not (HARNESS.parent / ".git").exists():
        return None

    def git(*arguments: str) -> str:
        return subprocess.check_output(
            ["git", *arguments], cwd=HARNESS.parent, text=True, stderr=subprocess.DEVNULL
        ).strip()

    try:
        edited = git("status", "--porcelain", "--", "ensembles", "harness")
        return git("rev-parse", "--short=10", "HEAD") + ("-edited" if edited else "")
    except OSError, subprocess.CalledProcessError:
        return None


def usable_cores() -> int:
    """Heeds the process's affinity and a container's quota."""
    return loky.cpu_count()


class Host(NamedTuple):
    """What two workers must have in common for their times to be comparable."""

    machine: dict[str, Any]
    python: str

    def __str__(self) -> str:
        return f"{machine_name(self.machine)} with Python {self.python}"


@cache
def this_host() -> Host:
    brand = cpuinfo.get_cpu_info().get("brand_raw", platform.machine())
    machine = {
        # Clouds give one brand, such as "AMD EPYC", to generations that differ twofold in speed.
        "cpu": f"{brand} {llvm.get_host_cpu_name()}",
        "cores": usable_cores(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
    }
    return Host(machine, platform.python_version())


def installation(peers: Iterable[str] = ()) -> dict[str, str | None]:
    """What a cluster must have in common with its client, to give the same losses."""
    python = ".".join(platform.python_version_tuple()[:2])
    versions = {name: installed_version(name) for name in (*PACKAGES, "distributed", *peers)}
    return {"code": code_digest(["."]), "python": python} | versions


def describe_run(
    suite: str,
    host: Host,
    threads: int,
    planned: int,
    descriptions: dict[str, str],
    peers: Iterable[str] = (),
) -> RunInfo:
    core = {"python": host.python} | {name: metadata.version(name) for name in PACKAGES}
    others = {name: installed_version(name) for name in ("ensembles-lab", *peers)}
    return RunInfo(
        suite=suite,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=commit(),
        machine=host.machine,
        threads=threads,
        packages=core | {name: version for name, version in others.items() if version},
        # A peer's version is left to its own jobs, so that installing one outdates no others.
        fingerprint=digest(repr((code_digest(MEASURING_CODE), host.machine, core))),
        planned=planned,
        descriptions=descriptions,
    )
