"""The models of one dataset at one size: which lead, by how much, and which need more repeats."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from harness.analyse.paired import ABOUT_EQUAL, Gain, Scores, paired_gain
from harness.data.splits import Repeats
from harness.results.layout import Row
from harness.results.study import OWN

LEADERS = 2  # Of each side, that get further repeats.


class Contest(NamedTuple):
    single: str
    ensemble: str
    gain: Gain


@dataclass(frozen=True)
class Cell:
    scores: dict[str, Scores]
    is_ensemble: dict[str, bool]

    @classmethod
    def of(cls, cases: Iterable[Row]) -> Self:
        by_model = defaultdict(list)
        for case in cases:
            by_model[case["model"]].append(case)
        return cls(
            {model: Scores.of(own) for model, own in by_model.items()},
            {model: own[0]["is_ensemble"] for model, own in by_model.items()},
        )

    @cached_property
    def losses(self) -> dict[str, float]:
        """Geometric means, from the least up, which allow for having missed hard or easy splits."""
        shifts = defaultdict(list)
        for model in self.most_repeated(self.scores):
            repeats, logs, *_ = self.scores[model]
            for repeat, shift in zip(repeats, logs - logs.mean(), strict=True):
                shifts[repeat].append(shift)
        hardness = {repeat: np.mean(each) for repeat, each in shifts.items()}
        losses = {
            model: np.exp(np.mean(logs - [hardness.get(it, 0) for it in repeats]))
            for model, (repeats, logs, *_) in self.scores.items()
        }
        return dict(sorted(losses.items(), key=lambda pair: pair[1]))

    @cached_property
    def singles(self) -> list[str]:
        return [model for model in self.losses if not self.is_ensemble[model]]

    @cached_property
    def ensembles(self) -> list[str]:
        return [model for model in self.losses if self.is_ensemble[model]]

    def most_repeated(self, models: Collection[str]) -> list[str]:
        most = max((len(self.scores[model].repeats) for model in models), default=0)
        return [model for model in models if len(self.scores[model].repeats) == most]

    @cached_property
    def single(self) -> str:
        return self.most_repeated(self.singles)[0]

    def contenders(self, models: list[str]) -> int:
        """How many might be the best of these. One that is clearly behind cannot win by luck."""
        best = self.scores[self.most_repeated(models)[0]]
        return sum(not paired_gain(self.scores[model], best).high < 0 for model in models)

    @cached_property
    def single_contenders(self) -> int:
        return self.contenders(self.singles)

    def gain(self, model: str, among: int = 1) -> Gain:
        """Over the best single model, for one that was picked from `among` others."""
        scores = self.scores
        return paired_gain(scores[model], scores[self.single], among, self.single_contenders)

    def contest(self, ensembles: list[str]) -> Contest:
        """The best of these, with bounds on the best true gain among those that ran most."""
        finalists, among = self.most_repeated(ensembles), self.contenders(ensembles)
        gains = np.array([self.gain(model, among) for model in finalists])
        return Contest(self.single, finalists[0], Gain(gains[0, 0], *gains[:, 1:].max(axis=0)))

    @property
    def is_settled(self) -> bool:
        """By the interval's width. To stop once it just cleared zero would favour lucky results."""
        if not (self.singles and self.ensembles):
            return False
        estimate, low, high = self.contest(self.ensembles).gain
        return high - low <= max(ABOUT_EQUAL, abs(estimate))


def repeats_needed(models: Iterable[str], done: list[Row], limits: Repeats) -> dict[str, int]:
    """For each model, as far as the cases that are `done` can tell. Run those, and ask again.

    Every model runs at first. The leaders and the user's own go on until the contest is settled.
    """
    first, least, most = limits
    needed = dict.fromkeys(models, first)
    ended = {(case["model"], case["repeat"]) for case in done}
    measured = [case for case in done if case["status"] == "ok" and case["model"] in needed]
    own = {case["model"] for case in measured if case["family"] == OWN}
    while all((model, it) in ended for model, count in needed.items() for it in range(count)):
        cell = Cell.of(case for case in measured if case["repeat"] < needed[case["model"]])
        leaders = {*cell.singles[:LEADERS], *cell.ensembles[:LEADERS], *own}
        count = max(needed.values())
        if all(needed[model] == count for model in leaders):
            if not leaders or count >= most or (count >= least and cell.is_settled):
                break
            count += 1
        needed |= dict.fromkeys(leaders, count)
    return needed
