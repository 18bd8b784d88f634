"""A user's table, on its way to the workers."""

import pickle
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path

from harness.data import Dataset
from harness.measure.provenance import digest_files
from harness.measure.worker import shared_file
from harness.measure.workers import Workers


@dataclass(frozen=True)
class Handed:
    """A dataset that this process has written for its workers to read."""

    name: str
    digest: str
    folder: str = field(repr=False)

    @classmethod
    def over(cls, name: str, data: Dataset, folder: Path, workers: Workers) -> Handed:
        plain = Dataset(**{each.name: getattr(data, each.name) for each in fields(Dataset)})
        with (path := folder / f"{name}.dataset").open("wb") as file:
            pickle.dump(plain, file, pickle.HIGHEST_PROTOCOL)
        workers.share(path)
        return cls(name, digest_files([path]), str(folder))

    @lru_cache(maxsize=1)  # noqa: B019 (a worker serves one run)
    def load(self) -> Dataset:
        with shared_file(self.folder, f"{self.name}.dataset").open("rb") as file:
            return pickle.load(file)
