"""The optional packages that a model or a job uses."""

from dataclasses import dataclass
from importlib import metadata
from typing import Self


def installed_version(package: str) -> str | None:
    """Also finds a package under the name of its CPU-only build, which XGBoost has."""
    for name in (package, f"{package}-cpu"):
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return None


@dataclass(frozen=True)
class Needs:
    """Its `repr` has their versions, so installing one outdates it."""

    versions: tuple[tuple[str, str | None], ...] = ()

    @classmethod
    def of(cls, *packages: str) -> Self:
        return cls(tuple((package, installed_version(package)) for package in packages))

    @property
    def obstacle(self) -> str | None:
        missing = [package for package, version in self.versions if version is None]
        return f"needs {' and '.join(missing)}, from the peers extra" if missing else None
