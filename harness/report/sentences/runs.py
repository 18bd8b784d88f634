"""A suite's findings, and where any run came from."""

import pandas as pd

from harness.analyse.grid import BANDS, CELL, Grid, overtaking_size
from harness.report.parts.units import change, joined, percent, plural, ratio
from harness.results.layout import OWN_TABLES, UNREADABLE
from harness.results.reading import Run

CONCLUSIONS = {
    "helps": "ensemble wins",
    "about_equal": "about equal",
    "too_little_evidence": "too little evidence",
    "hurts": "single wins",
}
MANY_ROWS = 3_000
TASKS = {"fit": "fitting", "batch": "predicting a batch", "one row": "predicting one row"}


def band_name(band: int) -> str:
    return f"{band:,} or more" if band == BANDS[-1] else f"about {band:,}"


def dataset_answer(contests: pd.DataFrame) -> str:
    """Whether, and from what size, an ensemble wins on one dataset."""
    last = contests.loc[contests.n_train.idxmax()]
    start = overtaking_size(contests)
    if start == last.n_train:
        answer = f"An ensemble wins at {start:,} rows, the most tried, where"
    elif start:
        answer = f"An ensemble wins from {start:,} rows on, and at {last.n_train:,}"
    elif last.verdict == "hurts":
        answer = f"A single model wins at {last.n_train:,} rows, the most tried, where"
    elif last.conclusion == "about_equal":
        answer = f"The two are about equal at {last.n_train:,} rows, the most tried, where"
    else:
        answer = f"No ensemble clearly wins at {last.n_train:,} rows, the most tried, where"
    amount, bounds = change(last.gain, last.low, last.high)
    return f"{answer} the loss with {last.ensemble} is {amount} than with {last.single} ({bounds})."


def tally(contests: pd.DataFrame) -> str:
    counts = contests.conclusion.value_counts()
    rest = {
        "about_equal": "is about equal on {}",
        "hurts": "loses on {}",
        "too_little_evidence": "cannot be told from it on {}, for lack of evidence",
    }
    others = joined(words.format(counts[name]) for name, words in rest.items() if name in counts)
    return (
        f"clearly beats the best single model on {counts.get('helps', 0)} of "
        f"{plural(len(contests), 'dataset')}.{f' It {others}.' if others else ''}"
    )


def grid_answer(grid: Grid) -> list[str]:
    """Paragraphs: with the most rows, with trees alone, with the fewest rows, and the cost."""
    largest, contests = grid.at_largest, grid.contests
    paragraphs = [f"With the most rows tried, the best ensemble {tally(largest.contests)}"]
    if len(largest.contests) > 1:
        paragraphs[0] += f" {extremes(largest.contests)}"
    paragraphs.append(" ".join([*trees_alone(largest), *against_one_tree(largest)]))
    if contests.n_train.nunique() > 1:
        fewest = contests[contests.n_train == contests.n_train.min()]
        paragraphs.append(
            f"With only {fewest.n_train.iloc[0]:,} rows, the best ensemble {tally(fewest)}"
        )
    paragraphs.append(" ".join([price(largest), *slow_rivals(largest.contests)]))
    return [*filter(None, paragraphs)]


def trees_alone(grid: Grid) -> list[str]:
    """Empty where every ensemble is of trees."""
    trees = grid.tree_contests
    if trees.empty or trees.ensemble.equals(grid.contests.ensemble):
        return []
    verdicts = trees.verdict.value_counts()
    sentence = (
        f"Ensembles of trees alone clearly win on {verdicts.get('helps') or 'none'} and clearly "
        f"lose on {verdicts.get('hurts') or 'none'}, with a median gain of "
        f"{percent(trees.gain.median())}."
    )
    return [sentence]


def own_answer(grid: Grid, own: str) -> str:
    """The best of the other models against one of the user's, on the datasets that it ran on."""
    cases = grid.cases[grid.cases.dataset.isin(grid.cases.dataset[grid.cases.model == own])]
    contests = Grid(cases.assign(is_ensemble=cases.model != own)).contests
    if contests.empty:
        return f"{own} finished on no dataset's largest size."
    verdicts = contests.verdict.value_counts()
    return (
        f"Of {plural(len(contests), 'dataset')}, another model clearly beats {own} on "
        f"{verdicts.get('helps') or 'none'}, and {own} clearly beats them all on "
        f"{verdicts.get('hurts') or 'none'}. On the median dataset, the best of the others "
        f"removes {percent(contests.gain.median())} of its loss."
    )


def trend(contests: pd.DataFrame) -> str:
    """How often an ensemble wins with few rows, and with many."""
    sides = contests.groupby(contests.n_train >= MANY_ROWS).verdict
    shares = [
        f"{(verdicts == 'helps').sum()} of {plural(len(verdicts), 'contest')} "
        f"{'from' if many else 'below'} {MANY_ROWS:,} rows"
        for many, verdicts in sides
    ]
    return f"An ensemble clearly wins {', and '.join(shares)}."


def extremes(contests: pd.DataFrame) -> str:
    wins = contests[contests.verdict == "helps"].nlargest(1, "gain").itertuples()
    best = (f" Its greatest clear gain is {percent(it.gain)}, on {it.dataset}." for it in wins)
    median = percent(contests.gain.median())
    return f"On the median dataset it removes {median} of that model's loss.{''.join(best)}"


def against_one_tree(grid: Grid) -> list[str]:
    """The usual comparison, which flatters ensembles. Empty unless both models ran."""
    losses = grid.shared.models.pivot_table("loss", CELL, "model")
    pair = losses.reindex(columns=["random forest", "pruned tree"]).dropna()
    if pair.empty:
        return []
    share = (pair["random forest"] / pair["pruned tree"]).median()
    return [f"Against one pruned tree, a random forest's median gain is {percent(1 - share)}."]


def price(grid: Grid) -> str:
    return (
        f"The best ensemble typically takes {ratio(grid.cost_ratios.latency_p50_us)} as long as "
        f"the best single model to predict a row, and {ratio(grid.cost_ratios.fit_seconds)} as "
        "long to fit, tuning included."
    )


def slow_rivals(contests: pd.DataFrame) -> list[str]:
    """Without this, a reader would think that an ensemble predicts faster than a line or a tree."""
    count = contests.single.isin(["nearest neighbours", "kernel machine", "support vectors"]).sum()
    sentence = (
        f"On {plural(count, 'dataset')} that single model is a kernel machine or nearest "
        "neighbours, which are slow to predict."
    )
    return [sentence] if count else []


def borrowed_models(cases: pd.DataFrame) -> str:
    """Some results folders hold scikit-learn's single models in place of the library's own."""
    sentence = "Nearest neighbours and support vectors run in scikit-learn, and pay for its checks."
    return sentence if (cases.model == "support vectors").any() else ""


def race_answer(standings: pd.DataFrame) -> str:
    scores = [
        f"{(races.counts & (races.speedup > 1)).sum()} of {len(races)} at {TASKS[measure]}"
        for measure, races in standings.groupby("measure", sort=False)
    ]
    return f"Of the races against other libraries, this one wins {'; '.join(scores)}."


def speedup_range(races: pd.DataFrame) -> str:
    speedups = races.speedup[races.counts]
    if speedups.empty:
        return "No race counts, because our loss is too high."
    span = " to ".join(dict.fromkeys([ratio(speedups.min()), ratio(speedups.max())]))
    return f"At an equal loss, we run at {span} the speed of the fastest peer."


def provenance(run: Run, subject: str = "") -> str:
    info, machine = run.info, run.info.machine
    subject = subject or ("Your tables" if info.suite == OWN_TABLES else f"The {info.suite} suite")
    return (
        f"{subject}, measured on {info.date[:10]} with "
        f"{plural(info.threads, 'thread')} on {machine['cpu']} "
        f"({plural(machine['cores'], 'core')}, {machine['memory_gib']} GiB, {machine['system']})"
        f"{f' at commit {info.commit}' if info.commit else ''}."
    )


def caveats(run: Run) -> list[str]:
    """What a reader must know before trusting the rest."""
    notes = []
    if run.is_partial:
        notes.append(f"Only {len(run.cases):,} of the suite's {run.info.planned:,} cases have run.")
    if run.outdated:
        notes.append(
            f"Other code measured {plural(run.outdated, 'case')}, left from an earlier run. "
            "Running the whole suite again replaces them."
        )
    if run.foreign:
        notes.append(
            f"This leaves out {plural(run.foreign, 'case')} from another kind of machine, "
            "whose times cannot be compared."
        )
    is_file = run.failures.model == UNREADABLE
    notes += (
        f"{it.dataset} was not used: {it.reason}" for it in run.failures[is_file].itertuples()
    )
    if not (failures := run.failures[~is_file]).empty:
        first = failures.iloc[0]
        notes.append(
            f"{plural(len(failures), 'case')} failed, "
            f"{'namely' if len(failures) == 1 else 'starting with'} {first.model} "
            f"on {first.dataset}: {first.reason}"
        )
    return notes
