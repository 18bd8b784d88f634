"""A claim, its verdict, and the register of all claims."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from harness.analyse.grid import Grid
from harness.errors import InputError
from harness.results.reading import Run

GRID = "grid"  # In place of an experiment's name: the suite's main cases.


class Finding(NamedTuple):
    verdict: Literal["holds", "holds if", "does not hold"]
    evidence: str
    condition: str = ""

    @property
    def ruling(self) -> str:
        return f"{self.verdict.capitalize()} {self.condition}".strip()


def finding(evidence: str, holds: bool, otherwise: dict[str, bool] | None = None) -> Finding:
    """If the claim fails as stated, it holds under the first condition that the rows bear out."""
    if holds:
        return Finding("holds", evidence)
    for condition, is_borne_out in (otherwise or {}).items():
        if is_borne_out:
            return Finding("holds if", evidence, condition)
    return Finding("does not hold", evidence)


Check = Callable[[Any], Finding]


@dataclass(frozen=True)
class Claim:
    number: str  # Claims that are often made in one breath share a number, and differ by a letter.
    statement: str
    source: str
    check: Check

    @property
    def group(self) -> int:
        return int(self.number.rstrip("abc"))

    @property
    def command(self) -> str:
        which = "full" if self.source == GRID else f"lessons --only experiments/{self.source}/"
        return f"ensembles bench --suite {which}"

    def judge(self, run: Run) -> Finding:
        table = Grid(run.measured).real if self.source == GRID else run.experiment(self.source)
        try:
            return self.check(table)
        except (AttributeError, LookupError) as error:
            raise InputError(
                f"the table for claim {self.number} in {run.folder} lacks what its check reads "
                f"({error}). `{self.command} --out {run.folder}` makes it again."
            ) from None


CLAIMS: dict[str, Claim] = {}


def claim(number: int | str, statement: str, source: str) -> Callable[[Check], Check]:
    """The check is given the table of the source."""

    def register(check: Check) -> Check:
        CLAIMS[str(number)] = Claim(str(number), statement, source, check)
        return check

    return register


def in_order() -> list[Claim]:
    return sorted(CLAIMS.values(), key=lambda each: (each.group, each.number))


def findings(run: Run) -> dict[Claim, Finding]:
    """For each claim whose evidence the run holds. Part of a grid settles nothing."""
    held = set(run.finished_experiments)
    if run.info.suite == "full" and not run.is_partial and len(run.cases):
        held.add(GRID)
    return {each: each.judge(run) for each in in_order() if each.source in held}
