"""What a comparison shows about the models, and what it cannot show, in plain words."""

import math
import textwrap

from harness.analyse.answer import Answer
from harness.analyse.paired import ABOUT_EQUAL, Gain
from harness.report.parts import units
from harness.report.parts.units import change, joined, percent, plural
from harness.results.study import READABLE, PlanOutcome, TableDescription

OPENINGS = {
    "helps": "an ensemble helps",
    "hurts": "an ensemble hurts",
    "about_equal": "an ensemble does about equally well",
    "too_little_evidence": "there is too little evidence to say whether an ensemble helps",
    "ruled_out": "your limits rule out every ensemble",
}
WIDEST_INTERVAL = 9  # Two or three folds can leave one that runs to millions of per cent.
DIAGNOSES = {
    "bias": "The {} is too simple for this data, which is called bias.",
    "variance": "The {} follows the noise in its training rows, which is called variance.",
    "both": "The {} is too simple for this data (bias), and also follows its noise (variance).",
}


def called(model: str, with_article: bool = False) -> str:
    name = f"{model} model" if model in ("constant", "linear") else model
    is_countable = name.endswith((" model", " tree", " machine", " network", " forest", " blend"))
    return f"the {name}" if with_article and is_countable else name


def all_called(models: list[str]) -> str:
    return joined(called(model, True) for model in models)


def budget_flag(seconds: float, given: float) -> str:
    """Rounded up, and well above the budget that proved too small."""
    return f"--budget {math.ceil(max(seconds, 1.5 * given) / 60)}min"


def settling(answer: Answer) -> str:
    return budget_flag(answer.outcome.verdict_seconds, answer.question.budget_seconds)


def on_sample(answer: Answer, opening: str) -> str:
    if answer.is_sample and not answer.is_small_sample:
        return f"On a sample of {answer.outcome.n_train:,} rows, {opening}"
    return opening[0].upper() + opening[1:]


def headline(answer: Answer) -> str:
    return f"{on_sample(answer, OPENINGS[answer.conclusion])}."


def difference(answer: Answer, gain: Gain) -> str:
    amount, bounds = change(*gain)
    if gain.low < -WIDEST_INTERVAL:
        bounds = "the 95% interval reaches past ten times the error"
    amount = amount.replace("lower", "less").replace("higher", "more")
    return f"{amount} error ({units.metric(answer.question.metric)}; {bounds})"


def evidence(answer: Answer) -> str:
    if answer.is_small_sample:
        return f"The budget allowed training on only {answer.outcome.n_train:,} rows."
    if absent := answer.absentees:
        return f"That depends on {all_called(absent)}, which did not finish."
    is_limited = len(answer.singles) < (~answer.models.is_ensemble).sum()
    best = "the best single model within your limits" if is_limited else "the best single model"
    verb = "would have" if answer.verdict == "ruled_out" else "has"
    return (
        f"The best one, {answer.ensemble}, {verb} {difference(answer, answer.gain)} than "
        f"{'your baseline' if answer.question.baseline else best}, {answer.baseline}."
    )


def keep_or_switch(answer: Answer) -> str:
    (challenger, gain), own = answer.challenge, answer.own[0]
    if answer.advice == "switch":
        opening = on_sample(answer, f"switch from {own} to {challenger}")
        broken = " and ".join(answer.models.breaks[own])
        because = f" Your model breaks {broken}." if broken else ""
        return f"{opening}, which has {difference(answer, gain)}.{because}"
    if answer.is_small_sample:
        return (
            f"Keep your model, {own}, for now. The budget allowed training on only "
            f"{answer.outcome.n_train:,} rows, too few to judge it by."
        )
    equal = f"That is about equal: within {ABOUT_EQUAL:.0%} either way."
    reading = {"hurts": "", "about_equal": equal}.get(
        gain.conclusion, "That is too little evidence for a switch."
    )
    if absent := answer.lacking(gain, against_singles=False):
        reading = f"But {all_called(absent)} did not finish, and may do better."
    return (
        f"Keep your model, {own}. The best of ours, {challenger}, has "
        f"{difference(answer, gain)}. {reading}"
    ).strip()


def is_open(answer: Answer) -> bool:
    """Whether the question that was asked has no firm answer."""
    if answer.advice:
        gain = answer.challenge[1]
        is_unsure = gain.conclusion == "too_little_evidence" or answer.is_small_sample
        return is_unsure or bool(answer.lacking(gain, against_singles=False))
    return answer.conclusion == "too_little_evidence"


def to_settle(answer: Answer, table: TableDescription) -> str:
    if not (is_open(answer) or answer.is_sample):
        return ""
    if answer.is_sample or answer.outcome.folds < table.most_folds or answer.lacks_strong_models:
        return f"Time cut this comparison short. For a firm answer, run it with {settling(answer)}."
    return "More time would not give a firmer answer, but more rows could."


def price(answer: Answer, model: str) -> str:
    costs = answer.models.loc[model]
    return (
        f"It trains in {units.seconds(costs.fit_seconds)}, predicts a row within "
        f"{units.microseconds(costs.latency_p99_us)} and takes up {units.size(costs.model_bytes)}."
    )


def prices(answer: Answer) -> str:
    """The chosen model's costs, and those of the model that it was preferred to."""
    rivals = (
        (answer.own[0], answer.challenge[0]) if answer.own else (answer.baseline, answer.ensemble)
    )
    other = next(name for name in rivals if name != answer.chosen)
    theirs = answer.models.loc[other]
    return (
        f"{price(answer, answer.chosen)} For {other}, those are "
        f"{units.seconds(theirs.fit_seconds)}, {units.microseconds(theirs.latency_p99_us)} and "
        f"{units.size(theirs.model_bytes)}."
    )


def limits(answer: Answer) -> list[str]:
    question, breaks = answer.question, answer.models.breaks
    asked = {
        "--latency": question.latency_us and f" {units.microseconds(question.latency_us)}",
        "--max-size": question.max_bytes and f" {units.size(question.max_bytes)}",
        "--interpretable": "" if question.interpretable else None,
    }
    return [
        f"{limit}{amount} rules out "
        f"{joined(name for name, broken in breaks.items() if limit in broken) or 'no model'}."
        for limit, amount in asked.items()
        if amount is not None
    ]


def forgone(answer: Answer) -> str:
    best = answer.open_contest
    if best.ensemble == answer.ensemble or answer.is_withheld:
        return ""
    gain = f", with {percent(best.gain)} less error" if best.verdict == "helps" else ""
    return f"Without your limits, the best ensemble would be {best.ensemble}{gain}."


def diagnosis(answer: Answer) -> str:
    """Empty where no ensemble gains, since there is then nothing to explain."""
    if not answer.can_be_diagnosed:
        return ""
    name, probe = called(answer.baseline).removeprefix("your "), answer.probe
    method = f"Averaging many copies of the {name} (bagging) removes only its variance."
    if probe is None:
        seconds, given = answer.outcome.diagnosis_seconds, answer.question.budget_seconds
        was_tried = answer.cases[answer.cases.status != "ok"].model.str.startswith("bagged ").any()
        remedy = "" if was_tried else f" {budget_flag(seconds, given)} would measure it."
        return f"{method} That was not measured, so why the ensemble gains is unknown.{remedy}"
    finding = DIAGNOSES.get(answer.diagnosis or "", "It is unclear what limits the {}.")
    return (
        f"{finding.format(name)} {method} It removes {percent(probe.gain)} of the error, where the "
        f"best ensemble removes {percent(answer.open_contest.gain)}."
    )


def outlook(answer: Answer) -> str:
    contests = answer.curve.contests
    if len(contests) < 2:
        return "There were too few rows, or too little time, to try smaller samples."
    # A quarter of the rows, since closer sizes differ by little more than noise.
    before = contests.iloc[max((contests.n_train <= answer.outcome.n_train / 4).sum() - 1, 0)]
    now = contests.iloc[-1]
    span = f"from {before.n_train:,} to {now.n_train:,} training rows"
    # Each interval's half-width is taken on the side that faces the other.
    rises = now.gain > before.gain
    reach = (
        (now.gain - now.low, before.high - before.gain)
        if rises
        else (now.high - now.gain, before.gain - before.low)
    )
    if not abs(now.gain - before.gain) > math.hypot(*reach):
        return f"The gap between the two models did not clearly change {span}."
    favoured = answer.ensemble if rises else answer.baseline
    return f"The balance moved towards {favoured} {span}, and more rows may move it further."


def readable(answer: Answer) -> str:
    if READABLE not in answer.models.index:
        return "The readable tree could not be measured."
    loss = answer.models.loss
    (leaves,) = answer.details(READABLE, "leaves")
    tree = f"A tree that is small enough to read ({leaves} {'leaf' if leaves == 1 else 'leaves'})"
    if (excess := loss[READABLE] / loss[answer.recommended] - 1) <= 0:
        return f"{tree} gives up nothing."
    amount = "over ten times the" if excess > 9 else f"{percent(excess)} more"
    return f"{tree} has {amount} error {'of' if excess > 9 else 'than'} the recommended model."


def precision(answer: Answer, table: TableDescription) -> str:
    means = answer.finals.groupby("model").average_precision.mean()
    return (
        f"Average precision for {table.rare_class!r} is {units.number(means[answer.ensemble])} "
        f"with {answer.ensemble} and {units.number(means[answer.baseline])} with "
        f"{answer.baseline}."
    )


def columns(table: TableDescription) -> str:
    dropped = [
        f"{name!r} ({column['reason'].partition(':')[0].partition(',')[0]})"
        for name, column in table.columns.items()
        if column["kind"] == "dropped"
    ]
    read = (
        f"Read {plural(table.rows, 'row')}, and used {len(table.columns) - len(dropped):,} of "
        f"{plural(len(table.columns), 'column')}."
    )
    more = f" and {len(dropped) - 4:,} more" if len(dropped) > 4 else ""
    return f"{read} Left out {', '.join(dropped[:4])}{more}." if dropped else read


def cuts(answer: Answer, table: TableDescription) -> list[str]:
    outcome, late = answer.outcome, answer.unfinished.model[answer.is_late].tolist()
    budget = f"To keep to {answer.question.budget_seconds:g} seconds,"
    sentences = {
        f"{budget} models were trained on {outcome.n_train:,} rows, where there are "
        f"{table.most_train:,}.": answer.is_sample,
        f"{budget} models were tested {outcome.folds} times, in place of {table.most_folds}.": (
            outcome.folds < table.most_folds
        ),
        f"{budget} these models were left out: {', '.join(late)}.": bool(late),
    }
    return [sentence for sentence, holds in sentences.items() if holds]


def failures(answer: Answer) -> list[str]:
    failed = answer.unfinished[~answer.is_late].itertuples()
    return [f"Could not measure {row.model}: {row.reason.rstrip('.')}." for row in failed]


def splits(table: TableDescription, outcome: PlanOutcome) -> str:
    if table.periods:
        rule = "Each test is one period, predicted from the rows before it."
    elif table.group is not None:
        rule = f"Rows with the same {table.group!r} are never on both sides."
    else:
        rule = "Every model gets the same rows."
    weighted = f" Rows count in proportion to {table.weight!r}." if table.weight else ""
    return (
        f"Each model was trained on up to {outcome.n_train:,} rows and tested on others, "
        f"{outcome.folds} times over. Each such split is called a fold. {rule}{weighted} The "
        "verdict's interval allows for having picked the best of several models."
    )


def code(answer: Answer, call: str, width: int) -> str:
    recipes = answer.details(answer.chosen, "recipe")
    if not recipes:
        return "# Your own estimator, as you passed it."
    *imports, model = recipes[0].splitlines()
    model = textwrap.fill(model, width, subsequent_indent="    ", break_on_hyphens=False)
    names = (name for each in answer.details(answer.chosen, "structure")[:1] for name in each)
    options = (
        f", {name}=data.{'weights' if name == 'sample_weight' else 'units'}" for name in names
    )
    fit = f"model.fit(data.frame, data.y{''.join(options)})"
    return "\n".join(["import harness", *imports, f"data = {call}", model, fit])
