"""A comparison's findings in plain words."""

import textwrap

from harness.analyse.answer import Answer
from harness.analyse.paired import LEAST_GAIN
from harness.report.parts import units
from harness.report.parts.units import change, percent, plural
from harness.results.study import READABLE, PlanOutcome, TableDescription

OPENINGS = {
    "helps": "an ensemble helps",
    "no_clear_gain": "an ensemble brings no clear gain",
    "hurts": "an ensemble hurts",
    "ruled_out": "your limits rule out every ensemble",
}
DIAGNOSES = {
    "bias": "Bias limits the {}: it is too simple for this data.",
    "variance": "Variance limits the {}: it follows the noise in its training rows.",
    "both": "Both bias and variance limit the {}.",
    "neither": "Neither bias nor variance clearly limits the {}: no ensemble clearly does better.",
    None: "What limits the {} is unknown, because it could not be bagged.",
}


def called(model: str) -> str:
    return f"{model} model" if model in ("constant", "linear") else model


def headline(answer: Answer, table: TableDescription) -> str:
    n_train, opening = answer.outcome.n_train, OPENINGS[answer.verdict]
    if n_train < table.most_train:
        return f"On a subsample of {n_train:,} of the {table.rows:,} rows, {opening}."
    return f"{opening.capitalize()}."


def evidence(answer: Answer) -> str:
    is_limited = len(answer.singles) < (~answer.models.is_ensemble).sum()
    best = "the best single model within your limits" if is_limited else "the best single model"
    amount, bounds = change(*answer.gain)
    verb = "would be" if answer.verdict == "ruled_out" else "is"
    return (
        f"With {answer.ensemble}, the {units.METRICS[answer.question.metric]} {verb} {amount} "
        f"({bounds}) than with {'your baseline' if answer.question.baseline else best}, "
        f"{answer.baseline}."
    )


def recommendation(answer: Answer) -> str:
    broken = answer.models.breaks[answer.recommended]
    but = f", though even that breaks {' and '.join(broken)}" if broken else ""
    if answer.recommended == "constant":
        but += ". Nothing else within reach beats ignoring the columns"
    return f"Recommended: {answer.recommended}{but}."


def price(answer: Answer) -> str:
    ours, theirs = answer.models.loc[answer.ensemble], answer.models.loc[answer.baseline]
    costs = (
        f"{words} {show(ours[cost])} against {show(theirs[cost])}"
        for cost, show, words in (
            ("latency_p99_us", units.microseconds, "one row (p99)"),
            ("fit_seconds", units.seconds, "fit"),
            ("model_bytes", units.size, "size"),
        )
    )
    return f"Cost of {answer.ensemble}: {', '.join(costs)}."


def limits(answer: Answer) -> list[str]:
    question, breaks = answer.question, answer.models.breaks
    asked = {
        "--latency": question.latency_us and f" {units.microseconds(question.latency_us)}",
        "--max-size": question.max_bytes and f" {units.size(question.max_bytes)}",
        "--interpretable": "" if question.interpretable else None,
    }
    sentences = [
        f"Ruled out by {limit}{amount}: "
        f"{', '.join(name for name, broken in breaks.items() if limit in broken) or 'no model'}."
        for limit, amount in asked.items()
        if amount is not None
    ]
    if (best := answer.open_contest).ensemble != answer.ensemble:
        sentences.append(f"Without limits, {best.ensemble} would gain {percent(best.gain)}.")
    return sentences


def diagnosis(answer: Answer) -> str:
    return DIAGNOSES[answer.diagnosis].format(called(answer.baseline).removeprefix("your "))


def diagnosis_evidence(answer: Answer) -> str:
    if not answer.has_gap or (probe := answer.probe) is None:
        return ""
    return (
        f"Bagging, which removes only variance, gains {percent(probe.gain)} at {probe.n_train:,} "
        f"training rows, where the best ensemble gains {percent(answer.open_contest.gain)} at "
        f"{answer.outcome.n_train:,}."
    )


def outlook(answer: Answer) -> str:
    contests = answer.curve.contests
    if len(contests) < 2:
        return "There were too few rows, or too little time, for a learning curve."
    # A quarter of the rows, since closer sizes differ by little more than noise.
    now = answer.contest
    before = contests.iloc[max((contests.n_train <= now.n_train / 4).sum() - 1, 0)]
    if now.verdict == "helps":
        may_change = now.gain < before.gain / 2
    else:
        is_closing = now.gain - before.gain > max(-now.gain, LEAST_GAIN)
        may_change = is_closing or now.gain >= LEAST_GAIN
    return (
        f"More rows {'may' if may_change else 'are unlikely to'} change the answer: the gain is "
        f"{percent(before.gain)} at {before.n_train:,} training rows and {percent(now.gain)} at "
        f"{now.n_train:,}."
    )


def readable(answer: Answer) -> str:
    if READABLE not in answer.models.index:
        return "The readable tree could not be measured."
    loss = answer.models.loss
    (leaves,) = answer.details(READABLE, "leaves")
    tree = f"The readable tree ({leaves} {'leaf' if leaves == 1 else 'leaves'})"
    if (excess := loss[READABLE] / loss[answer.recommended] - 1) <= 0:
        return f"{tree} gives up nothing."
    if excess > 10:
        return f"{tree} has a loss of {units.number(loss[READABLE])}, far above the recommended."
    return f"{tree} has {percent(excess)} more loss than the recommended model."


def precision(answer: Answer, table: TableDescription) -> str:
    if (label := table.rare_class) is None:
        return ""
    classes = table.classes
    means = answer.finals.groupby("model").average_precision.mean()
    return (
        f"Only {percent(classes[label] / sum(classes.values()))} of rows are {label!r}. Average "
        f"precision for them is {units.number(means[answer.ensemble])} with {answer.ensemble} and "
        f"{units.number(means[answer.baseline])} with {answer.baseline}."
    )


def columns(table: TableDescription) -> str:
    dropped = [
        f"{name!r} ({column['reason'].partition(':')[0].partition(',')[0]})"
        for name, column in table.columns.items()
        if column["kind"] == "dropped"
    ]
    read = (
        f"Read {plural(table.rows, 'row')} for a {table.task} task, and used "
        f"{len(table.columns) - len(dropped):,} of {plural(len(table.columns), 'column')}."
    )
    more = f" and {len(dropped) - 4:,} more" if len(dropped) > 4 else ""
    return f"{read} Left out {', '.join(dropped[:4])}{more}." if dropped else read


def cuts(answer: Answer, table: TableDescription) -> list[str]:
    outcome, unfinished = answer.outcome, answer.unfinished
    is_late = unfinished.status.isin(["skipped", "timeout"])
    late = unfinished.model[is_late].tolist()
    if outcome.n_train < table.most_train:
        late.append(f"the training rows, from {table.most_train:,} to {outcome.n_train:,}")
    if outcome.folds < table.most_folds:
        late.append(f"{table.most_folds - outcome.folds} of the {table.most_folds} folds")
    budget = answer.question.budget_seconds
    cut = [f"Cut to fit --budget {budget:g}s: {', '.join(late)}."] if late else []
    failed = unfinished[~is_late].itertuples()
    return cut + [f"Could not measure {row.model}: {row.reason}." for row in failed]


def splits(table: TableDescription, outcome: PlanOutcome) -> str:
    if table.periods:
        rule = "each testing one period on a model of the rows before it"
    elif table.group is not None:
        rule = f"with each value of {table.group!r} on one side of every split"
    else:
        rule = "the same for every model"
    return (
        f"Losses are means over {outcome.folds} folds of up to {outcome.n_train:,} training rows, "
        f"{rule}. The verdict's interval allows for having picked the best of several models."
    )


def code(answer: Answer, call: str, width: int) -> str:
    recipes = answer.details(answer.recommended, "recipe")
    if not recipes:
        return "# Your own estimator, as you passed it."
    *imports, model = recipes[0].splitlines()
    model = textwrap.fill(model, width, subsequent_indent="    ", break_on_hyphens=False)
    names = (name for each in answer.details(answer.recommended, "structure")[:1] for name in each)
    fit = f"model.fit(data.frame, data.y{''.join(f', {name}=data.units' for name in names)})"
    return "\n".join(["import harness", *imports, f"data = {call}", model, fit])
