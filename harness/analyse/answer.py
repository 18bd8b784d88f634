"""What one comparison's cases say: the verdict, the recommendation and the diagnosis."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analyse.grid import GAIN_COLUMNS, Grid
from harness.analyse.paired import LEAST_LOSS, Gain
from harness.results.study import (
    INTERPRETABLE,
    OWN,
    STRONG_ENSEMBLES,
    STRONG_SINGLES,
    PlanOutcome,
    Question,
    bagged_name,
)

MOST_OF_GAP, LITTLE_OF_GAP = 2 / 3, 1 / 3
# Which model is best changes with the rows, so a sample needs this many to speak for its table.
# Boosting at its defaults is weakest on few rows, so against the user's own model it needs more.
LEAST_SAMPLE, LEAST_SAMPLE_TO_SWITCH = 2_000, 10_000


def pooled(cases: pd.DataFrame) -> pd.DataFrame:
    """Restate the folds' losses so that their geometric mean is their plain mean.

    `Grid` compares logarithms, and one small fold with no error at all would outweigh the rest.
    To first order the logarithm of a loss is that of the mean, plus its relative distance from it.
    """
    means = cases.groupby(["model", "n_train"]).loss.transform("mean").clip(lower=LEAST_LOSS)
    relative = cases.loss.clip(lower=LEAST_LOSS) / means
    pulls = (
        " ".join(f"{float(pull) * scale:.3g}" for pull in text.split())
        for text, scale in zip(cases.block_influence, relative, strict=True)
    )
    return cases.assign(loss=means * np.exp(relative - 1), block_influence=[*pulls])


@dataclass(frozen=True, eq=False)
class Answer:
    cases: pd.DataFrame
    question: Question
    outcome: PlanOutcome
    most_train: int = 0  # The training rows if none were cut.

    @cached_property
    def complete(self) -> pd.DataFrame:
        """The cases of each model at each size for which it finished every fold."""
        folds = self.outcome.folds
        cases = self.cases[(self.cases.status == "ok") & (self.cases["repeat"] < folds)]
        counts = cases.groupby(["model", "n_train"]).loss.transform("size")
        return cases[counts == folds]

    def for_verdict(self, cases: pd.DataFrame) -> pd.DataFrame:
        """Without the learning curve and the bagged baseline."""
        is_probe = cases.model.str.startswith(bagged_name(""))
        return cases[(cases.n_train == self.outcome.n_train) & ~is_probe]

    @cached_property
    def finals(self) -> pd.DataFrame:
        return self.for_verdict(self.complete)

    @cached_property
    def models(self) -> pd.DataFrame:
        """By name, from the least loss down, with the limits that each `breaks`."""
        models = Grid(pooled(self.finals)).models.set_index("model", drop=False).rename_axis(None)
        return models.assign(breaks=[self.broken_limits(row) for row in models.itertuples()])

    def broken_limits(self, model: Any) -> list[str]:
        asked = self.question
        is_opaque = model.is_ensemble or (model.model not in INTERPRETABLE and model.family != OWN)
        broken = {
            "--latency": model.latency_p99_us > (asked.latency_us or np.inf),
            "--max-size": model.model_bytes > (asked.max_bytes or np.inf),
            "--interpretable": asked.interpretable and is_opaque,
        }
        return [limit for limit, is_broken in broken.items() if is_broken]

    def allowed(self, names: Collection[str]) -> list[str]:
        """Those within the limits, or all of them if none is."""
        return [name for name in names if not self.models.breaks[name]] or list(names)

    @cached_property
    def singles(self) -> list[str]:
        return self.allowed(self.models.index[~self.models.is_ensemble])

    @cached_property
    def baselines(self) -> list[str]:
        return [self.question.baseline] if self.question.baseline else self.singles

    @property
    def baseline(self) -> str:
        return self.baselines[0]

    @cached_property
    def ensembles(self) -> list[str]:
        return [
            name for name in self.models.index[self.models.is_ensemble] if name != self.baseline
        ]

    def grid(
        self, cases: pd.DataFrame, rivals: Collection[str], baselines: Collection[str]
    ) -> Grid:
        """`rivals` take the side of the ensembles, whatever they are."""
        cases = cases[cases.model.isin([*rivals, *baselines])]
        is_rival = ~cases.model.isin(baselines)
        return Grid(pooled(cases).assign(is_ensemble=is_rival))

    @cached_property
    def contest(self) -> pd.Series:
        """The best ensemble within the limits, or the best of all if there is none."""
        return self.grid(self.finals, self.allowed(self.ensembles), self.baselines).contests.iloc[0]

    @cached_property
    def open_contest(self) -> pd.Series:
        """With no limit on the ensembles."""
        return self.grid(self.finals, self.ensembles, self.baselines).contests.iloc[0]

    @property
    def ensemble(self) -> str:
        return self.contest.ensemble

    @property
    def gain(self) -> Gain:
        return Gain(*map(float, self.contest[GAIN_COLUMNS]))

    @property
    def is_sample(self) -> bool:
        return self.outcome.n_train < self.most_train

    @property
    def is_small_sample(self) -> bool:
        least = min(self.most_train // 2, LEAST_SAMPLE_TO_SWITCH) if self.own else 0
        return self.is_sample and self.outcome.n_train < max(least, LEAST_SAMPLE)

    def lacking(self, gain: Gain, *, against_singles: bool) -> list[str]:
        """The strong models that did not finish, and that could overturn this conclusion."""
        needed: list[str] = [] if gain.verdict == "helps" else [*STRONG_ENSEMBLES]
        if against_singles and gain.verdict != "hurts":
            needed += STRONG_SINGLES
        return [name for name in needed if name in self.unfinished.model.to_numpy()]

    @property
    def absentees(self) -> list[str]:
        return self.lacking(self.gain, against_singles=self.question.is_about_the_best_single)

    @property
    def is_withheld(self) -> bool:
        return self.is_small_sample or bool(self.absentees)

    @property
    def conclusion(self) -> str:
        if self.models.breaks[self.ensemble]:
            return "ruled_out"
        return "too_little_evidence" if self.is_withheld else self.gain.conclusion

    @property
    def verdict(self) -> str:
        is_open = self.conclusion in ("about_equal", "too_little_evidence")
        return "no_clear_gain" if is_open else self.conclusion

    @cached_property
    def own(self) -> list[str]:
        """The user's models that a challenger must beat, from the best down."""
        own = [*self.models.index[self.models.family == OWN]]
        return [self.baseline] if self.question.baseline in own else self.allowed(own)

    @cached_property
    def without_own(self) -> Answer:
        question = self.question._replace(baseline=None)
        return replace(self, cases=self.cases[self.cases.family != OWN], question=question)

    @cached_property
    def challenge(self) -> tuple[str, Gain]:
        """The model that we would recommend if it beats the user's, or else our best one."""
        ours = self.without_own
        gains = self.grid(self.finals, ours.allowed(ours.models.index), self.own).ensemble_gains
        each = {row.model: Gain(row.gain, row.low, row.high) for row in gains.itertuples()}
        wins = ours.recommended in each and each[ours.recommended].verdict == "helps"
        name = ours.recommended if wins else next(iter(each))
        return name, each[name]

    @property
    def advice(self) -> str | None:
        """Whether to keep the user's own model or to switch, if there is one."""
        if not self.own:
            return None
        challenger, gain = self.challenge
        must = self.models.breaks[self.own[0]] and not self.models.breaks[challenger]
        return (
            "switch" if must or (gain.verdict == "helps" and not self.is_small_sample) else "keep"
        )

    @cached_property
    def recommended(self) -> str:
        if self.advice:
            return self.challenge[0] if self.advice == "switch" else self.own[0]
        candidates = {*self.singles, self.baseline}
        if self.gain.verdict == "helps":
            candidates.add(self.ensemble)
        ranked = [name for name in self.models.index if name in candidates]
        # Ensembles gain most from more rows, so on a sample they get the benefit of the doubt.
        is_doubtful = self.is_sample and self.gain.verdict == "no_clear_gain"
        return self.allowed([self.ensemble, *ranked] if is_doubtful else ranked)[0]

    @property
    def chosen(self) -> str:
        """The model that the report is about."""
        return self.question.choice or self.recommended

    @cached_property
    def gains(self) -> pd.DataFrame:
        """`models`, with each one's gain over the baseline."""
        gains = self.grid(self.finals, self.models.index, [self.baseline]).gains
        return self.models.join(gains.set_index("model")[GAIN_COLUMNS])

    @cached_property
    def curve(self) -> Grid:
        """The two finalists, at every size that both finished."""
        return self.against_baseline(self.ensemble)

    def against_baseline(self, rival: str) -> Grid:
        cases = self.complete[self.complete.model.isin([rival, self.baseline])]
        has_both = cases.groupby("n_train").model.transform("nunique") == 2
        return self.grid(cases[has_both], [rival], [self.baseline])

    @cached_property
    def periods(self) -> pd.DataFrame:
        """The finalists' losses fold by fold, which with --time is from the earliest period on."""
        losses = self.finals.pivot_table("loss", "repeat", "model")[::-1]
        single, ensemble = losses[self.baseline], losses[self.ensemble]
        gain = 1 - ensemble / single.where(single > 0)
        return pd.DataFrame({"single": single, "ensemble": ensemble, "gain": gain})

    @property
    def has_gap(self) -> bool:
        return "helps" in (self.contest.verdict, self.open_contest.verdict)

    @property
    def can_be_diagnosed(self) -> bool:
        is_single = not self.models.is_ensemble[self.baseline]
        return self.has_gap and is_single and not self.is_small_sample

    @cached_property
    def probe(self) -> pd.Series | None:
        """The bagged baseline against the baseline, if it finished on the verdict's rows."""
        grid = self.against_baseline(bagged_name(self.baseline))
        is_measured = (grid.cases.n_train == self.outcome.n_train).any()
        return grid.contests.iloc[-1] if is_measured else None

    @property
    def diagnosis(self) -> str | None:
        """None where the evidence cannot tell bias from variance."""
        if not (self.has_gap or self.is_small_sample):
            return "neither"
        if not self.can_be_diagnosed or self.probe is None:
            return None
        closed, least, most = self.probe[GAIN_COLUMNS] / self.open_contest.gain
        if least <= LITTLE_OF_GAP and most >= MOST_OF_GAP:
            return None
        if closed >= MOST_OF_GAP:
            return "variance"
        return "bias" if closed <= LITTLE_OF_GAP else "both"

    def details(self, model: str, key: str) -> list[Any]:
        """What each fold noted under `key`."""
        notes = map(json.loads, self.finals.details[self.finals.model == model])
        return [note[key] for note in notes if key in note]

    @property
    def is_late(self) -> pd.Series:
        """Which of `unfinished` lacked time. The others failed."""
        return self.unfinished.status.isin(["skipped", "timeout"])

    @property
    def lacks_strong_models(self) -> bool:
        return self.unfinished.model[self.is_late].isin([*STRONG_ENSEMBLES, *STRONG_SINGLES]).any()

    @cached_property
    def unfinished(self) -> pd.DataFrame:
        """One row for each contender that is missing from the verdict, with the reason."""
        cases = self.for_verdict(self.cases[self.cases.status != "ok"])
        return cases[~cases.model.isin(self.models.index)].drop_duplicates("model")
