"""Which child a value goes to.

A number goes right if it is above the threshold. A missing value goes to the side that its node
learned. A category, given as its level's code, goes with the missing values unless it is in the
node's level set, so a level that the node never saw counts as missing.

A level set is a bit set without its empty words, which keeps it small however many levels the
column has. It is a count, then that many entries in rising order: (code // 32) << 32 | 32 bits.
"""

import numpy as np

from ensembles.machine.compiling import Array, Record, inlined, subroutine
from ensembles.model.trees import CATEGORICAL, FLAG_BITS, MISSING_RIGHT

LEVEL_BITS = 5
LAST_BIT = (1 << LEVEL_BITS) - 1


@inlined
def goes_right(node: Record, value: float, level_sets: Array) -> bool:
    missing_right = node.rule & MISSING_RIGHT != 0
    if node.rule & CATEGORICAL:
        is_in_set = value == value and has_level(level_sets, int(node.threshold), int(value))
        return missing_right != is_in_set
    return (value > node.threshold) | ((value != value) & missing_right)


@inlined
def has_level(level_sets: Array, start: int, code: int) -> bool:
    word = code >> LEVEL_BITS
    entry = start + 1
    remaining = level_sets[start]
    while remaining > 1:
        half = remaining >> 1
        entry += half * (level_sets[entry + half] >> 32 <= word)
        remaining -= half
    return (level_sets[entry] >> 32 == word) & (level_sets[entry] >> (code & LAST_BIT) & 1 == 1)


@subroutine
def add_level(level_sets: Array, start: int, code: int) -> None:
    """Add a code to the set at `start`, whose count began at zero. Codes must not fall."""
    word = code >> LEVEL_BITS
    count = level_sets[start]
    if count == 0 or level_sets[start + count] >> 32 != word:
        count = level_sets[start] = count + 1
        level_sets[start + count] = word << 32
    level_sets[start + count] |= 1 << (code & LAST_BIT)


def members_of(level_sets: Array, starts: Array) -> tuple[Array, Array]:
    """List several sets at once, as rising pairs of a place in `starts` and a code."""
    counts = level_sets[starts]
    owners = np.repeat(np.arange(len(starts)), counts)
    entries = level_sets[(starts + 1 - np.cumsum(counts) + counts)[owners] + np.arange(len(owners))]
    places, bits = np.nonzero(entries[:, None] >> np.arange(LAST_BIT + 1) & 1)
    return owners[places], entries[places] >> 32 << LEVEL_BITS | bits


@inlined
def rule_for(feature: int, is_categorical: bool, missing_right: bool) -> int:
    return feature << FLAG_BITS | CATEGORICAL * is_categorical | MISSING_RIGHT * missing_right


@inlined
def make_leaf(node: Record) -> None:
    """A leaf sends every value left, and its left child is itself, so a walk needs no test."""
    node.threshold, node.jump, node.rule = np.inf, 0, 0


@inlined
def threshold_between(lower: float, upper: float, share: float) -> float:
    threshold = lower * (1 - share) + upper * share
    # Between adjacent floats, or beside an infinity, that may not separate them.
    return threshold if lower <= threshold < upper else lower
