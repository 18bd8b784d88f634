"""Claims about stacks and blends."""

from pandas import DataFrame

from harness.analyse.comparisons import TIE, change, side_by_side, tally, usually
from harness.analyse.grid import CELL
from harness.claims.claim import Finding, claim, finding


@claim(
    16,
    "A stack trained on its members' in-sample predictions is worse than each of them.",
    "stacking_leak",
)
def leak(table: DataFrame) -> Finding:
    members = side_by_side(table, "model", "has_memoriser", "dataset")
    leaky, honest = members.pop("in-sample stack"), members.pop("out-of-fold stack")
    is_worst, harm = leaky > members.max(axis=1) * TIE, leaky / honest
    weight = table.weight[table.model == "full tree"].mean()
    return finding(
        f"It is worse than its worst member in {tally(is_worst)} cases. A member that memorises "
        f"gets a weight of {weight:.2f}, and the loss is then {change(harm.loc[True])} than with "
        f"out-of-fold predictions. Without such a member it is {change(harm.loc[False])}.",
        usually(is_worst),
        {"one member memorises": usually(is_worst.loc[True])},
    )


@claim(17, "A stack's combiner need be no more than linear.", "combiners")
def linear_combiner(table: DataFrame) -> Finding:
    losses = side_by_side(table, "combiner", *CELL)
    ratios = losses.div(losses.linear, axis=0)
    is_enough = ratios.boosted > 1 / TIE
    return finding(
        f"A linear combiner matches or beats a boosted one in {tally(is_enough)} cases. Against "
        f"it, the loss is {change(ratios.boosted)} with boosting and "
        f"{change(ratios['non-negative'])} with non-negative weights.",
        usually(is_enough),
    )


@claim(
    18, "The combiner's weights tell you which members the stack depends on.", "combiner_weights"
)
def weights_as_importance(table: DataFrame) -> Finding:
    weights, rises = (
        side_by_side(table, "model", "has_twin", "dataset", value=name)
        for name in ("weight", "loss_rise")
    )
    agrees = weights.idxmax(axis=1) == rises.idxmax(axis=1)
    weight, rise = (
        each["gradient boosting"].groupby("has_twin").mean() for each in (weights, rises)
    )
    keeps_weight = weight.loc[True] > 0.8 * weight.loc[False]
    return finding(
        f"The heaviest member is the one most missed on {tally(agrees.loc[False])} datasets. Add "
        f"a near copy of boosting, and that is so on {tally(agrees.loc[True])}: boosting's weight "
        f"goes from {weight.loc[False]:.2f} to {weight.loc[True]:.2f}, and the cost of dropping "
        f"it from {rise.loc[False]:.1%} to {rise.loc[True]:.1%}.",
        usually(agrees.loc[False]) and usually(agrees.loc[True]) and keeps_weight,
        {"no two members are alike": usually(agrees.loc[False])},
    )


@claim("19a", "Half forest and half boosting is as good as the best member.", "combiners")
def even_blend(table: DataFrame) -> Finding:
    losses = side_by_side(table, "combiner", *CELL)
    ratios = losses["even blend"] / losses["best member"]
    return finding(
        f"Against the member that cross-validation picks, the blend's loss is {change(ratios)}, "
        f"and it ties or wins in {tally(ratios <= TIE)} cases.",
        usually(ratios <= TIE),
    )


@claim("19b", "A stack is as good as the better of the blend and the best member.", "combiners")
def stack_is_best(table: DataFrame) -> Finding:
    losses = side_by_side(table, "combiner", *CELL)
    ratios = losses["non-negative"] / losses[["even blend", "best member"]].min(axis=1)
    return finding(
        f"A stack with non-negative weights ties with or beats both in {tally(ratios <= TIE)} "
        "cases.",
        usually(ratios <= TIE),
    )
