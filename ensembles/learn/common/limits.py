"""What a user may ask of a tree's shape. Both growth drivers keep the same limits."""

from typing import NamedTuple

from ensembles.machine.compiling import Array, inlined

UNLIMITED = 1 << 40

# Ordering k levels by their means finds a large gain even in noise: about the noise's variance for
# each level. That much is taken off the gain of a column with more levels than this.
MANY_LEVELS = 32


class Limits(NamedTuple):
    max_depth: int
    max_leaves: int  # where this is limited, the best leaf is split first
    min_rows_split: int
    min_rows_leaf: int
    min_weight_fraction: float
    min_decrease: float
    ccp_alpha: float
    features_per_split: int
    monotone: Array  # int64 by feature: 1 rising, -1 falling, 0 free

    def most_nodes(self, row_count: int) -> int:
        leaves = min(1 << min(self.max_depth, 40), self.max_leaves, row_count // self.min_rows_leaf)
        return 2 * max(leaves, 1) - 1


@inlined
def may_split(limits: Limits, depth: int, row_count: int) -> bool:
    fewest = max(limits.min_rows_split, 2 * limits.min_rows_leaf)
    return depth < limits.max_depth and row_count >= fewest


@inlined
def priority_of(limits: Limits, node: int, gain: float) -> float:
    """With no limit on leaves any order will do, and the newest node is still in cache."""
    return float(node) if limits.max_leaves == UNLIMITED else gain


@inlined
def child_bounds(
    lower: float, upper: float, middle: float, direction: int, is_right: bool
) -> tuple[float, float]:
    """Keep the two sides of a monotone split on their own sides of `middle`, for good."""
    if direction == 0:
        return lower, upper
    return (middle, upper) if (direction > 0) == is_right else (lower, middle)
