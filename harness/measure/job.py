"""What the runner needs from a piece of work."""

from typing import Protocol

from harness.results.layout import Row


class Runnable(Protocol):
    """All that a worker needs of it."""

    @property
    def threads(self) -> int: ...

    def run(self) -> list[Row]: ...


class Job(Runnable, Protocol):
    """Picklable. Its `repr`, with the code and the machine, decides whether a result is current."""

    @property
    def label(self) -> str:
        """What the progress bar shows and `--only` matches."""

    @property
    def table(self) -> str:
        """The file that its rows go to, within the run's folder."""

    @property
    def expected_seconds(self) -> float:
        """A rough guess, which weighs the job in the progress bar."""

    def describe(self) -> Row:
        """The columns that are known without running, which a failure's row has too."""


class Skipped(Exception):  # noqa: N818 (an outcome, not an error)
    """Raised, with the reason, by a job that cannot take part."""
