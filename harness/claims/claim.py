"""A claim, its verdict, and the register of all claims."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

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


Check = Callable[..., Finding]


@dataclass(frozen=True)
class Claim:
    number: int
    statement: str
    sources: tuple[str, ...]
    check: Check

    @property
    def command(self) -> str:
        only = () if GRID in self.sources else self.sources
        return "ensembles bench --suite full" + "".join(
            f" --only experiments/{name}/" for name in only
        )

    def judge(self, run: Run) -> Finding:
        tables = (
            Grid(run.measured) if name == GRID else run.experiment(name) for name in self.sources
        )
        try:
            return self.check(*tables)
        except (AttributeError, LookupError) as error:
            raise InputError(
                f"the tables for claim {self.number} in {run.folder} lack what its check reads "
                f"({error}). `{self.command} --out {run.folder}` makes them again."
            ) from None


CLAIMS: dict[int, Claim] = {}


def claim(number: int, statement: str, *sources: str) -> Callable[[Check], Check]:
    """The check is given the table of each source, in this order."""

    def register(check: Check) -> Check:
        CLAIMS[number] = Claim(number, statement, sources, check)
        return check

    return register


def findings(run: Run) -> dict[Claim, Finding]:
    """For each claim whose evidence the run holds. Part of a grid settles nothing."""
    held = set(run.finished_experiments)
    has_every_model = set(run.measured.model) == set(run.cases.model)
    if run.info.suite == "full" and not run.is_partial and has_every_model:
        held.add(GRID)
    return {
        each: each.judge(run) for _, each in sorted(CLAIMS.items()) if held >= set(each.sources)
    }
