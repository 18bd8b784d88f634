"""A suite's findings, and where any run came from."""

import pandas as pd

from harness.analyse.grid import CELL, Grid, geometric_mean, overtaking_size
from harness.report.parts.units import change, percent, plural, ratio
from harness.results.reading import Run

VERDICTS = {"helps": "ensemble wins", "no_clear_gain": "no clear gain", "hurts": "single wins"}
MANY_ROWS = 1_000
TASKS = {"fit": "fitting", "batch": "predicting a batch", "one row": "predicting one row"}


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
    else:
        answer = f"No ensemble clearly wins at {last.n_train:,} rows, the most tried, where"
    amount, bounds = change(last.gain, last.low, last.high)
    return (
        f"{answer} the loss with {last.ensemble} is {amount} than "
        f"with {last.single} ({'one repeat' if pd.isna(last.low) else bounds})."
    )


def tally(contests: pd.DataFrame, where: str) -> str:
    verdicts = contests.verdict.value_counts()
    return (
        f"{where}, an ensemble clearly beats the best single model on {verdicts.get('helps', 0)} "
        f"of {plural(len(contests), 'dataset')}, and clearly loses on "
        f"{verdicts.get('hurts') or 'none'}."
    )


def grid_answer(grid: Grid) -> str:
    largest, contests = grid.at_largest, grid.contests
    sentences = [tally(largest.contests, "With the most rows tried")]
    if len(largest.contests) > 1:
        sentences.append(extremes(largest.contests))
    sentences += [*against_one_tree(largest), price(largest), *slow_rivals(largest.contests)]
    if contests.n_train.nunique() > 1:
        fewest = contests.n_train.min()
        sentences.append(tally(contests[contests.n_train == fewest], f"With only {fewest:,} rows"))
    return " ".join(sentences)


def trend(contests: pd.DataFrame) -> str:
    """How often an ensemble wins with few rows, and with many."""
    sides = contests.groupby(contests.n_train >= MANY_ROWS).verdict
    shares = [
        f"{(verdicts == 'helps').sum()} of {plural(len(verdicts), 'contest')} "
        f"{'from' if many else 'below'} {MANY_ROWS:,} rows"
        for many, verdicts in sides
    ]
    return f"An ensemble wins {', and '.join(shares)}."


def extremes(contests: pd.DataFrame) -> str:
    best, worst = (contests.loc[at] for at in (contests.gain.idxmax(), contests.gain.idxmin()))
    return (
        f"The share of loss that the best ensemble removes runs from {percent(worst.gain)} on "
        f"{worst.dataset} to {percent(best.gain)} on {best.dataset}, with a median of "
        f"{percent(contests.gain.median())}."
    )


def against_one_tree(grid: Grid) -> list[str]:
    """The usual comparison, which flatters ensembles. Empty unless both models ran."""
    losses = grid.models.pivot_table("loss", CELL, "model")
    pair = losses.reindex(columns=["random forest", "pruned tree"]).dropna()
    if pair.empty:
        return []
    share = geometric_mean(pair["random forest"] / pair["pruned tree"])
    return [f"Against a pruned tree alone, a random forest typically removes {percent(1 - share)}."]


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
    return (
        f"{subject or f'The {info.suite} suite'}, measured on {info.date[:10]} with "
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
    if not (failures := run.failures).empty:
        first = failures.iloc[0]
        notes.append(
            f"{plural(len(failures), 'case')} failed, "
            f"{'namely' if len(failures) == 1 else 'starting with'} {first.model} "
            f"on {first.dataset}: {first.reason}"
        )
    return notes
