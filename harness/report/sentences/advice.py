"""The opening of a report and the terminal's summary: what to use, and what to do next."""

import shlex

from harness.analyse.answer import Answer
from harness.report.sentences import appraisal, comparison, terms
from harness.results.study import OWN, Study


def what_to_use(answer: Answer) -> str:
    name = answer.chosen
    kind = "" if answer.models.family[name] == OWN else f", {terms.kind_of(name)}"
    if name != answer.recommended:
        return f"You chose {name}{kind}. We would recommend {answer.recommended}."
    broken = " and ".join(answer.models.breaks[name])
    but = f" No model meets your limits, and {name} breaks {broken}." if broken else ""
    if answer.advice:
        return f"{comparison.keep_or_switch(answer)}{but}"
    if name == "constant":
        return f"Nothing tried within your limits beats {terms.kind_of(name)}.{but}"
    verb = "For now, use" if answer.is_withheld else "Use"
    return f"{verb} {comparison.called(name, True)}{kind}.{but}"


def verdict(answer: Answer) -> str:
    """Empty if the user's own model is the baseline, since the advice then says it all."""
    if answer.question.baseline in answer.own:
        return ""
    parts = comparison.headline(answer), comparison.evidence(answer), comparison.forgone(answer)
    return " ".join(filter(None, parts))


def how_good(study: Study) -> list[str]:
    if (found := study.appraisal) is None:
        return []
    parts = [appraisal.quality(study, found)]
    if study.table.task == "regression":
        parts += [appraisal.intervals(study, found), appraisal.trend(study, found)]
    elif study.table.task == "binary":
        parts.append(appraisal.decision(study, found))
    return [*filter(None, parts)]


def next_steps(study: Study, answer: Answer) -> list[str]:
    found, steps = study.appraisal, [comparison.to_settle(answer, study.table)]
    if found and appraisal.needs_a_cost(study, found):
        steps.append(
            "Decide how many false alarms one miss is worth, and give that as --miss-cost."
        )
    if found and "trend_first" in found.figures:
        steps.append("Given the trend, retrain often, or predict the change from period to period.")
    return [*filter(None, steps), saving(study, answer)]


def saving(study: Study, answer: Answer) -> str:
    saved, table = study.outcome.saved, study.table
    if saved is None:
        is_own = answer.models.family[answer.chosen] == OWN
        return (
            "Go on using your model as before."
            if is_own
            else "To keep the model, add --save MODEL."
        )
    names = [name for name in table.identifiers[:1] if name.isprintable() and name[:1] != "-"]
    flags = [f"--keep {shlex.quote(name)}" for name in names]
    flags += ["--interval 90"] * (table.task == "regression") + ["--explain 3"]
    other = f"Your model cannot be saved, so the file holds {saved}. " * (saved != answer.chosen)
    return f"{other}Score new rows with: ensembles predict MODEL FILE {' '.join(flags)}"
