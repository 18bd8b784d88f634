"""AutoBoost's members, chosen from the shape of the data alone.

Small tables gain most from averaging over folds and from random thresholds, which smooth the sum.
Large ones gain from deep trees, and can afford only histograms and a couple of folds.
"""

import math
from typing import NamedTuple

from ensembles.learn.common.limits import UNLIMITED
from ensembles.learn.exact.workspace import COARSE, EXACT, RANDOM
from ensembles.model.bins import BINS

HISTOGRAMS = -1  # a search, beside those of depth-first trees
SMALL_ROWS, MEDIUM_ROWS, LARGE_ROWS = 2_500, 10_000, 100_000
WIDE_COLUMNS, MOST_RANDOM_CUTS = 300, 1_000


class Member(NamedTuple):
    search: int
    rate: float
    depth: int
    column_share: float
    l2_penalty: float
    leaf_rows: int = 1
    leaves: int = UNLIMITED
    subsample: float = 1.0
    cuts_tried: int = BINS
    bins: int = 64
    is_spaced: bool = False  # whether a random threshold is even among values, or among rows

    def columns_per_split(self, columns: int) -> int:
        most = MOST_RANDOM_CUTS if self.search == RANDOM else columns
        return math.ceil(self.column_share * min(columns, most))


class Lineup(NamedTuple):
    members: list[Member]
    parts: int  # the rows are cut into this many
    folds: int  # and this many of the parts are held out in turn


# As for a small table. The first five fields are in the order of `Member`.
LEAFWISE = Member(HISTOGRAMS, 0.13, 16, 0.8, 1.0, leaf_rows=2, leaves=12, subsample=0.8)
DEEP = Member(HISTOGRAMS, 0.1, 9, 0.5, 5.0, leaf_rows=2, subsample=0.8)
JITTERED = Member(HISTOGRAMS, 0.13, 6, 0.7, 0.1, subsample=0.8, cuts_tried=2)
SMOOTH = Member(RANDOM, 0.26, 5, 0.7, 1.0, is_spaced=True)
INTRICATE = Member(RANDOM, 0.16, 8, 0.35, 0.3, leaf_rows=2, is_spaced=True)
GREEDY = Member(EXACT, 0.3, 5, 0.4, 2.0)


def lineup_for(rows: int, columns: int, scores: int, needs_histograms: bool) -> Lineup:
    """Only histograms keep constraints and take every loss."""
    # A histogram's tree steps one score, so with more of them depth-first trees pay for longer.
    if needs_histograms or rows > MEDIUM_ROWS * max(1, scores / 2):
        members = [LEAFWISE, DEEP, JITTERED]
    elif scores > 1 or columns > WIDE_COLUMNS:
        members = [INTRICATE, SMOOTH._replace(is_spaced=False), GREEDY]
    else:
        members = [LEAFWISE, SMOOTH, INTRICATE, JITTERED]
    pace = (1.25 if scores > 1 else 1.0) * (1.25 if rows > LARGE_ROWS else 1.0)
    members = [_sized(member, rows)._replace(rate=member.rate * pace) for member in members]
    if rows <= MEDIUM_ROWS:
        return Lineup(members, 6, 6) if rows <= SMALL_ROWS else Lineup(members, 8, 4)
    return Lineup(members, 12 if rows <= LARGE_ROWS else 20, 2)


def _sized(member: Member, rows: int) -> Member:
    if rows <= SMALL_ROWS:
        return member
    if rows > MEDIUM_ROWS and member is not DEEP:
        member = member._replace(depth=member.depth + 3)
    if member.search != HISTOGRAMS:
        return member._replace(search=COARSE) if member.search == EXACT else member
    leaves = min(2 * member.leaves, UNLIMITED)
    return member._replace(leaf_rows=5 * member.leaf_rows, leaves=leaves, bins=BINS - 1)
