"""What boosting keeps for each row, which losses write and both engines read."""

from typing import NamedTuple

import numpy as np

from ensembles.machine.compiling import Array, aligned_zeros

IN_BAG, OUT_OF_BAG, VALIDATION, ROLES = 0, 1, 2, 3
BLOCK_ROWS = 128  # float sums are taken by block, and no shard cuts a block
PREFETCH_ROWS = 32


class Rows(NamedTuple):
    """Padded to whole blocks, with rows of no weight."""

    targets: Array
    weights: Array
    roles: Array  # uint8
    scores: Array  # [output, row]
    derivatives: Array  # [output, row, gradient or hessian], weighted
    role_weights: Array
    block_losses: Array  # [block, role]
    block_moments: Array  # [output, block, squared gradients or hessians]
    leaves: Array  # int32, in the latest tree
    order: Array  # int32; each shard's rows, sorted by node
    ordered_sums: Array  # by position in `order`

    def unpadded(self, count: int) -> Rows:
        """Return views of the real rows, for Python's use."""
        names = "targets", "weights", "roles", "scores", "leaves"
        views = {name: getattr(self, name)[..., :count] for name in names}
        return self._replace(derivatives=self.derivatives[:, :count], **views)


def new_rows(targets: Array, weights: Array, roles: Array, outputs: int) -> Rows:
    block_count = -(-len(targets) // BLOCK_ROWS)
    count = block_count * BLOCK_ROWS
    rows = Rows(
        targets=np.zeros(count),
        weights=np.zeros(count),
        roles=np.full(count, VALIDATION, np.uint8),
        scores=aligned_zeros((outputs, count), float),
        derivatives=aligned_zeros((outputs, count, 2), float),
        role_weights=np.bincount(roles, weights, ROLES),
        block_losses=np.zeros((block_count, ROLES)),
        block_moments=np.zeros((outputs, block_count, 2)),
        leaves=np.zeros(count, np.int32),
        order=np.zeros(count + 2 * PREFETCH_ROWS, np.int32),
        ordered_sums=aligned_zeros((count, 2), np.int64),
    )
    rows.targets[: len(targets)] = targets
    rows.weights[: len(targets)] = weights
    rows.roles[: len(targets)] = roles
    return rows
