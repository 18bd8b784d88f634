"""Read the `groups` and `times` of a boosted estimator's `fit`, for its inner splits."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ensembles.estimators.core.base import Estimator, Sample
from ensembles.estimators.inputs.targets import read_ranks
from ensembles.learn.common.splits import Splitter
from ensembles.machine.compiling import Array


def splitter_for(
    estimator: Estimator, sample: Sample, copies: Array | None, groups: Any, times: Any
) -> Splitter:
    if any(isinstance(moment, str | bytes) for moment in np.ravel(times)[:1]):
        raise ValueError("times holds text, whose order may not be that of time. Parse it first.")
    groups = None if groups is None else read_ranks(groups, sample.is_kept, "groups")
    times = None if times is None else read_ranks(times, sample.is_kept, "times")
    return Splitter(sample.targets[:, 0], is_classifier(estimator), copies, groups, times)
