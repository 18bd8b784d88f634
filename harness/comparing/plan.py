"""What to measure in the time allowed. Contenders are cut first, then folds, and rows last.

1. The essential models climb through growing samples, which shows how many rows they can take.
2. They run every fold at that size.
3. Each other contender joins, in order of merit, if it can finish every fold.
4. The bagged baseline and the learning curve take what was set aside.
"""

from dataclasses import dataclass

from harness.analyse.answer import Answer
from harness.comparing.budget import Budget
from harness.data import Dataset
from harness.data.folds import outer_folds
from harness.errors import InputError
from harness.models.baselines import bagged
from harness.models.contenders import CONTENDERS, Contender, encoded_width
from harness.results.study import EXPLAINED, READABLE, PlanOutcome, Question, bagged_name

ESSENTIAL = ("constant", "linear", READABLE, EXPLAINED)
OPTIONAL = (
    "pruned tree",
    "random forest",
    "full tree",
    "AutoBoost",
    "even blend",
    "extra trees",
    "bagging",
    "stacking",
    "AdaBoost",
)

LEAST_FOLDS, FAIR_FOLDS = 2, 3
ESSENTIAL_SHARE = 0.45
FOLLOW_UP_SHARE = 0.15
SMALLEST_SAMPLE = 25
QUICK_CELLS = 10_000
MOST_ENCODED_CELLS = 80_000_000  # The linear model holds a few copies of them, at 8 bytes each.
OVERHEAD_CELLS = 100_000
HOPEFUL_GROWTH = 0.7
CURVE_POINTS = 3


def overhead_rows(data: Dataset) -> float:
    return OVERHEAD_CELLS / encoded_width(data)


def most_training_rows(data: Dataset) -> int:
    return max(len(fold.train) for fold in outer_folds(data))


@dataclass
class Plan:
    data: Dataset
    budget: Budget
    baseline: Contender | None

    def __post_init__(self) -> None:
        named = {self.baseline.name: self.baseline} if self.baseline else {}
        self.models = CONTENDERS | named
        names = dict.fromkeys([*ESSENTIAL, *named])
        if EXPLAINED in named:
            names["random forest"] = None  # The baseline needs a rival.
        self.essential = [self.models[name] for name in names]
        self.optional = [self.models[name] for name in OPTIONAL if name not in names]

    def carry_out(self, question: Question) -> PlanOutcome:
        size = self.affordable_size()
        spare = FOLLOW_UP_SHARE * self.budget.left
        folds = self.run_essential(size)
        for model in self.optional:
            has_hope = self.try_on_samples(model, size, folds, spare)
            if not (has_hope and self.budget.run_folds(model, size, folds, spare)):
                self.budget.cut(model, size, "it would not have finished within the budget")
        answer = Answer(self.budget.cases, question, PlanOutcome(size, folds))
        self.check(answer)
        self.follow_up(answer)
        return answer.outcome

    def steps_to(self, size: int) -> list[int]:
        """Quarter upon quarter of `size`, from one that is quick for any model."""
        work = encoded_width(self.data) * max(len(self.data.classes) - 1, 1)
        steps = [size]
        while steps[0] // 4 >= max(QUICK_CELLS / work, 4 * SMALLEST_SAMPLE):
            steps.insert(0, steps[0] // 4)
        return steps

    def fold_seconds(self, size: int) -> float:
        return sum(self.budget.estimate(model, size) for model in self.essential)

    def turns(self, folds: int) -> int:
        """How many times as long as one fold they take."""
        return len(self.budget.waves(folds))

    def affordable_size(self) -> int:
        """Return the most training rows for which the essential models have time."""
        top = min(most_training_rows(self.data), MOST_ENCODED_CELLS // encoded_width(self.data))
        *steps, _ = self.steps_to(top)
        for step in steps:
            if step > steps[0] and self.fold_seconds(step) * (1 + FAIR_FOLDS) > self.budget.left:
                break
            self.budget.run(self.essential, step, whatever_it_takes=True)
        usable = (1 - FOLLOW_UP_SHARE) * self.budget.left
        if self.fold_seconds(top) * self.turns(LEAST_FOLDS) <= usable or not steps:
            return top
        # Halving keeps to a few sizes, so that a second run finds its cases again.
        while top // 2 >= steps[0] and self.fold_seconds(top) * self.turns(FAIR_FOLDS) > usable:
            top //= 2
        return top

    def run_essential(self, size: int) -> int:
        """Return the number of folds."""
        most = len(outer_folds(self.data))
        at_start = self.budget.left
        for turn, wave in enumerate(self.budget.waves(most), start=1):
            fold = wave[0]
            seconds = self.fold_seconds(size)
            fits = seconds < self.budget.left - FOLLOW_UP_SHARE * at_start / 2
            leaves_room = fold < FAIR_FOLDS or seconds * turn < ESSENTIAL_SHARE * at_start
            if fold >= LEAST_FOLDS and not (fits and leaves_room):
                return fold
            self.budget.run(self.essential, size, wave, whatever_it_takes=True)
        return most

    def try_on_samples(self, model: Contender, size: int, folds: int, spare: float) -> bool:
        """Try it on samples for as long as it has any hope of finishing."""
        for step in self.steps_to(size)[-3:-1]:
            hope = self.budget.estimate(model, size, HOPEFUL_GROWTH) * self.turns(folds)
            if max(hope, self.fold_seconds(step)) > self.budget.left - spare:
                return False
            self.budget.run([model], step)
        return True

    def check(self, answer: Answer) -> None:
        failed = answer.unfinished.set_index("model").reason
        for name in (answer.question.baseline, "constant"):
            if name in failed:
                raise InputError(f"cannot measure the {name!r} model: {failed[name]}.")
        if not answer.ensembles:
            raise InputError(f"no ensemble could be measured: {failed.iloc[0]}.")

    def follow_up(self, answer: Answer) -> None:
        size, folds = answer.outcome
        baseline, ensemble = self.models[answer.baseline], self.models[answer.ensemble]
        factor = 2 if size < 2_000 else 4
        smaller = [size // factor**power for power in range(CURVE_POINTS, 0, -1)]
        smaller = [each for each in smaller if each >= SMALLEST_SAMPLE]
        probe = bagged(baseline, bagged_name(baseline.name))
        if answer.has_gap:
            # The diagnosis is owed even when time is up, so it starts where it costs least.
            first = min(self.steps_to(size)[0], *smaller, size)
            self.budget.run([baseline, probe], first, range(folds), whatever_it_takes=True)
        for step in smaller:
            self.run_pair(baseline, ensemble, step, folds)
        if answer.has_gap:
            for step in (size, *reversed(smaller)):
                if self.run_pair(baseline, probe, step, folds):
                    break

    def run_pair(self, first: Contender, second: Contender, size: int, folds: int) -> bool:
        if self.budget.estimate(second, size) * self.turns(folds) > self.budget.left:
            return False
        return all(self.budget.run_folds(model, size, folds) for model in (first, second))
