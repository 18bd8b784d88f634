"""What to measure in the time allowed. Optional models are cut first, then folds, and rows last.

1. The essential models climb through growing samples, which shows how many rows they can take. The
   strong single models are among them, unless that would leave too few rows to conclude anything.
2. They run two folds at that size.
3. If no row was cut, each of the other strong models joins if it can finish those folds.
4. All of these run what further folds they can.
5. The other contenders join in turn, unless a row or a strong single model was cut.
6. The learning curve and the bagged baseline take what is left.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from harness.analyse.answer import LEAST_SAMPLE, Answer
from harness.appraisal import effects
from harness.comparing.budget import Budget
from harness.data import Dataset
from harness.data.folds import outer_folds
from harness.errors import InputError
from harness.models.bagged import BAGS, bagged
from harness.models.contenders import CONTENDERS, Contender, encoded_width
from harness.results.layout import AUTOBOOST, AUTOENSEMBLE, MEMBERS
from harness.results.study import (
    OWN,
    READABLE,
    STRONG_ENSEMBLES,
    STRONG_SINGLES,
    PlanOutcome,
    Question,
    bagged_name,
)

BOOSTING = "gradient boosting"
ALWAYS = ("constant", "linear", READABLE, BOOSTING)

LEAST_FOLDS = 2
CLIMBING_FOLDS = 3  # A step of the climb costs one fold, and must leave time for the least.
# For a model that has not run: AutoEnsemble over its members' sum, and any other over boosting.
BLEND_TIME, UNKNOWN_TIME = 0.8, 3
CURVE_SHARE, CURVE_POINTS = 0.1, 3
SMALLEST_SAMPLE = 25
QUICK_CELLS = 10_000
OVERHEAD_CELLS = 100_000
MARGIN = 1.3  # On a budget that is named to the user.
LEAST_DEFAULT_SECONDS, MOST_DEFAULT_SECONDS, ROWS_PER_SECOND = 20, 60, 50


def default_seconds(rows: int) -> int:
    return int(np.clip(rows / ROWS_PER_SECOND, LEAST_DEFAULT_SECONDS, MOST_DEFAULT_SECONDS))


def overhead_rows(data: Dataset) -> float:
    return OVERHEAD_CELLS / encoded_width(data)


def most_training_rows(data: Dataset) -> int:
    return max(len(fold.train) for fold in outer_folds(data))


@dataclass
class Plan:
    data: Dataset
    budget: Budget
    question: Question
    models: dict[str, Contender]  # The contenders, and the user's own.

    def __post_init__(self) -> None:
        asked, own = self.question, [name for name in self.models if name not in CONTENDERS]
        self.core = [*ALWAYS, *own, *filter(None, [asked.baseline, asked.choice])]
        if asked.baseline == BOOSTING:
            self.core.append(AUTOBOOST)  # The baseline needs a rival.
        self.needs_singles = asked.is_about_the_best_single and not own
        # Those that every further fold must pay for.
        self.running = self.named([*self.core, *STRONG_SINGLES * self.needs_singles])
        self.most_rows, self.most_folds = most_training_rows(self.data), len(outer_folds(self.data))
        self.starting_seconds = max(asked.budget_seconds - self.budget.left, 0)

    def named(self, names: Iterable[str]) -> list[Contender]:
        return [self.models[name] for name in dict.fromkeys(names)]

    def carry_out(self) -> Answer:
        size = self.affordable_size()
        folds = self.add_folds(size, 1, LEAST_FOLDS)
        strong = self.named([*STRONG_ENSEMBLES, *STRONG_SINGLES])
        strong.sort(key=self.budget.latest_loss)  # The untried first, and then the most promising.
        has_room = size == self.most_rows
        cut = [model.name for model in strong if not self.join(model, size, folds, has_room)]
        folds = self.add_folds(size, folds, self.most_folds)
        has_room &= not set(cut) & set(STRONG_SINGLES)
        spare = CURVE_SHARE * self.question.budget_seconds
        for model in CONTENDERS.values():
            if model not in strong:
                self.join(model, size, folds, has_room, spare)
        needed = self.seconds_for(self.named([*self.core, *MEMBERS, AUTOENSEMBLE]))
        answer = self.answer(PlanOutcome(size, folds, self.starting_seconds + needed))
        self.check(answer)
        return answer

    def answer(self, outcome: PlanOutcome) -> Answer:
        return Answer(self.budget.cases, self.question, outcome, self.most_rows)

    def seconds_for(self, models: list[Contender]) -> float:
        """For every row and fold. The climb and the explanation each cost about a fold more."""
        one_fold = sum(self.estimate(model, self.most_rows) for model in models)
        return MARGIN * one_fold * (len(self.budget.waves(self.most_folds)) + 2)

    def estimate(self, model: Contender, size: int) -> float:
        """Seconds for one fold. For a model that has not run, a guess from those that have."""
        if seconds := self.budget.estimate(model, size):
            return seconds
        if model.name != AUTOENSEMBLE:
            return UNKNOWN_TIME * self.budget.estimate(self.models[BOOSTING], size)
        return BLEND_TIME * sum(self.estimate(member, size) for member in self.named(MEMBERS))

    def affords(self, models: list[Contender], size: int, folds: int, spare: float = 0) -> bool:
        """Whether the cases that are missing leave time to explain whichever model wins."""
        each = [
            self.estimate(model, size)
            for model in models
            for fold in range(folds)
            if not self.budget.has_run(model, size, fold)
        ]
        seconds = max([sum(each) / self.budget.workers.count, *each])
        return not each or seconds + self.reserve(size, models) + spare <= self.budget.left

    def reserve(self, size: int, models: Iterable[Contender] = ()) -> float:
        return effects.SECONDS + max(self.estimate(it, size) for it in (*self.running, *models))

    def steps_to(self, size: int) -> list[int]:
        """Quarter upon quarter of `size`, from one that is quick for any model."""
        work = encoded_width(self.data) * max(len(self.data.classes) - 1, 1)
        steps = [size]
        while steps[0] // 4 >= max(QUICK_CELLS / work, 4 * SMALLEST_SAMPLE):
            steps.insert(0, steps[0] // 4)
        return steps

    def climb(self) -> None:
        """Run the models on growing samples, from which their times on more rows can be told."""
        least, *_ = steps = self.steps_to(self.most_rows)
        for step in steps[:-1]:
            spare = self.budget.left / 2
            is_sure = self.affords(self.running, self.most_rows, self.most_folds, spare)
            if step > least and (is_sure or not self.affords(self.running, step, CLIMBING_FOLDS)):
                break
            self.budget.run(self.running, step)

    def affordable_size(self) -> int:
        """Return the most training rows for which the essential models have time."""
        self.climb()
        least = self.steps_to(self.most_rows)[0]
        # Halving keeps to a few sizes, so that a second run finds its cases again.
        halves = (self.most_rows >> halvings for halvings in count())
        sizes = [*takewhile(lambda size: size >= least, halves)]
        for size in sizes * self.needs_singles:
            if size < min(self.most_rows, LEAST_SAMPLE):
                break
            if self.starts(size):
                return size
            # On a sample, no other model can join later.
            self.running = self.named([*self.core, *MEMBERS])
        self.running = self.named(self.core)
        self.climb()  # Without the slow models, they may get further.
        return next(size for size in sizes if self.starts(size, must=size == sizes[-1]))

    def starts(self, size: int, must: bool = False) -> bool:
        """Run the first folds model by model, and give up once the size proves too large."""
        for model in [*self.running]:
            if not (must or self.affords(self.running, size, LEAST_FOLDS)):
                return False
            self.run([model], size, self.budget.waves(self.most_folds)[0])
        return must or self.affords(self.running, size, LEAST_FOLDS)

    def run(self, models: list[Contender], size: int, folds: range) -> None:
        failed = {
            row["model"] for row in self.budget.run(models, size, folds) if row["status"] != "ok"
        }
        self.running = [model for model in self.running if model.name not in failed] or self.running

    def add_folds(self, size: int, done: int, most: int) -> int:
        """Return the number of folds."""
        for wave in self.budget.waves(self.most_folds):
            if done < wave.stop and wave.start < most:
                if done >= LEAST_FOLDS and not self.affords(self.running, size, wave.stop):
                    break
                self.run(self.running, size, wave)
                done = wave.stop
        return done

    def join(self, model: Contender, size: int, folds: int, may: bool, spare: float = 0) -> bool:
        """Run its folds if it `may` and they fit. Say whether it has had its turn."""
        if model in self.running or self.budget.has_failed(model, size):
            return True
        if may and self.finishes(model, size, folds, spare):
            self.running.append(model)
            return True
        if not self.budget.has_failed(model, size):
            self.budget.cut(model, size, "it would not have finished within the budget")
        return False

    def finishes(self, model: Contender, size: int, folds: int, spare: float = 0) -> bool:
        for wave in self.budget.waves(folds):
            if not self.affords([model], size, folds, spare):
                return False
            self.budget.run([model], size, wave, seconds=self.budget.left - self.reserve(size))
            if self.budget.has_failed(model, size):
                return False
        return True

    def check(self, answer: Answer) -> None:
        failed = answer.unfinished.set_index("model").reason
        for name in (self.question.baseline, self.question.choice, "constant"):
            if name in failed:
                raise InputError(f"cannot measure the {name!r} model: {failed[name].rstrip('.')}.")
        if not any(self.models[name].family != OWN for name in answer.ensembles):
            raise InputError(f"no ensemble could be measured: {failed.iloc[0]}.")

    def follow_up(self, answer: Answer) -> Answer:
        """Add the learning curve, from the nearest size down, and then the bagged baseline."""
        size, folds, *_ = outcome = answer.outcome
        baseline, _ = pair = self.named([answer.baseline, answer.ensemble])
        self.running = self.named([answer.chosen])
        spare = self.reserve(size)
        factor = 2 if size < 2_000 else 4
        smaller = [size // factor**power for power in range(1, CURVE_POINTS + 1)]
        for step in smaller:
            if step >= SMALLEST_SAMPLE and self.affords(pair, step, folds):
                all(self.finishes(model, step, folds) for model in pair)
        if answer.can_be_diagnosed:
            probe = bagged(baseline, bagged_name(baseline.name))
            # Bags share one tuning where they can, so this is a guess on the safe side.
            seconds = BAGS * self.estimate(baseline, size) * len(self.budget.waves(folds))
            if seconds / 2 < self.budget.left - spare:
                self.finishes(probe, size, folds)
            needed = self.seconds_for([*self.models.values(), *[baseline] * BAGS])
            outcome = outcome._replace(diagnosis_seconds=self.starting_seconds + needed)
        return self.answer(outcome)
