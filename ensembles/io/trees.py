"""A `Model` as a file's fields, and the proof that what comes back is safe to hand to a kernel.

Kernels check no bounds. So the file holds nothing that can be derived, such as a leaf's threshold
or the position of a level set, and all the rest is checked.
"""

from typing import Any

import numpy as np

from ensembles.estimators.core.checks import LEVEL_MASK, require
from ensembles.machine.compiling import Array
from ensembles.model import links
from ensembles.model.predict import Model
from ensembles.model.trees import CATEGORICAL, NODE, SUMMARY, Trees

LINKS = {
    "identity": links.IDENTITY,
    "exponential": links.EXPONENTIAL,
    "softmax": links.SOFTMAX,
    "complement": links.COMPLEMENT,
    "logistic": links.LOGISTIC,
    "double logistic": links.DOUBLE_LOGISTIC,
}
LINK_NAMES = {link: name for name, link in LINKS.items()}
# A file keeps the names that it was first given.
SUMMARIES = {"cover": "cover", "impurity": "impurity", "rows": "rows", "luck": "discount"}


def model_fields(model: Model) -> dict[str, Any]:
    trees = model.trees
    splits = trees.nodes[trees.branches]
    has_levels = splits["rule"] & CATEGORICAL > 0
    starts = splits["threshold"][has_levels].astype(np.intp)
    sizes = trees.level_sets[starts]
    entries = np.repeat(starts + 1 - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    return {
        "link": LINK_NAMES[model.link],
        "baseline": model.baseline,
        "divisor": float(model.divisor),
        "sizes": np.diff(trees.roots),
        "outputs": trees.outputs,
        "jumps": trees.nodes["jump"],
        "rules": splits["rule"],
        "thresholds": splits["threshold"][~has_levels],
        "set_sizes": sizes,
        "set_entries": trees.level_sets[entries],
        "values": np.ascontiguousarray(trees.values),
    } | {saved: trees.summaries[name] for saved, name in SUMMARIES.items()}


def model_from(fields: dict[str, Any]) -> Model:
    def array(name: str, kind: str, *shape: int | None) -> Array:
        found = fields[name]
        require(
            found.dtype == kind
            and found.ndim == len(shape)
            and all(size in (None, own) for size, own in zip(shape, found.shape, strict=True)),
            f"the trees' {name} have the wrong type or shape",
        )
        return np.ascontiguousarray(found)

    jumps = array("jumps", "u4", None)
    sizes = array("sizes", "i8", None)
    roots, branches = _skeleton(sizes, jumps)
    rules = array("rules", "u4", len(branches))
    has_levels = rules & CATEGORICAL > 0
    set_sizes = array("set_sizes", "i8", int(np.count_nonzero(has_levels)))
    thresholds = array("thresholds", "f8", len(rules) - len(set_sizes))
    require(not np.isnan(thresholds).any(), "a threshold is not a number")
    level_sets, starts = _level_sets(set_sizes, array("set_entries", "i8", None))

    nodes = np.zeros(len(jumps), NODE)
    summaries = np.empty(len(jumps), SUMMARY)
    nodes["threshold"], nodes["jump"] = np.inf, jumps  # as `make_leaf` has it
    nodes["rule"][branches] = rules
    nodes["threshold"][branches[~has_levels] if len(starts) else branches] = thresholds
    nodes["threshold"][branches[has_levels]] = starts
    for saved, name in SUMMARIES.items():
        summaries[name] = array(saved, SUMMARY[name].str, len(jumps))

    values = array("values", "f8", len(jumps), None)
    baseline = array("baseline", "f8", None)
    require(np.isfinite(values).all() and np.isfinite(baseline).all(), "a value is not finite")
    require(0 < fields["divisor"] < np.inf, "the trees' divisor is not positive")
    trees = Trees(roots, nodes, summaries, values, array("outputs", "i8", len(sizes)), level_sets)
    return Model(trees, baseline, float(fields["divisor"]), LINKS[fields["link"]])


def _bounds(sizes: Array, total: int, what: str) -> Array:
    """Return where each of several runs starts, and then where the last one ends."""
    is_sound = ((sizes > 0) & (sizes <= total)).all() and sizes.sum() == total
    require(is_sound, f"the sizes of the {what} do not add up")
    return np.append(0, np.cumsum(sizes))


def _skeleton(sizes: Array, jumps: Array) -> tuple[Array, Array]:
    """Return the roots and the branches, if the jumps make real trees."""
    roots = _bounds(sizes, len(jumps), "trees")
    branches = np.flatnonzero(jumps > 0)
    counts = np.diff(np.searchsorted(branches, roots))
    require(len(sizes) and (2 * counts + 1 == sizes).all(), "a tree has the wrong number of leaves")
    left = branches + jumps[branches]
    require((left < np.repeat(roots[1:] - 1, counts)).all(), "a node's child is outside its tree")
    # There are as many children as nodes below roots, so if each has a parent then none has two.
    is_reached = np.zeros(len(jumps), bool)
    is_reached[roots[:-1]] = is_reached[left] = is_reached[1:][left] = True
    require(is_reached.all(), "a node has no parent")
    return roots, branches


def _level_sets(sizes: Array, entries: Array) -> tuple[Array, Array]:
    """Return the sets as `routing` lays them out, and where each starts."""
    firsts = _bounds(sizes, len(entries), "level sets")[:-1]
    rises = np.diff(entries >> 32, prepend=0) > 0
    rises[firsts] = entries[firsts] > 0
    require(rises.all() and (entries & LEVEL_MASK).all(), "a level set is out of order")
    return np.insert(entries, firsts, sizes), firsts + np.arange(len(sizes))
