"""AutoEnsemble: AutoBoost's trees and the single models, weighed by their held-out loss."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from ensembles.estimators.tuned.single import KERNEL, LINEAR, NEIGHBOURS, NETWORK, SPLINES
from ensembles.estimators.tuned.tuning import (
    MemberReport,
    SelfTuning,
    SelfTuningClassifier,
    SelfTuningRegressor,
)
from ensembles.learn.auto.blending import Learner
from ensembles.learn.single.linear import LINES, tune_linear
from ensembles.learn.single.network import tune_network


class AutoEnsemble(SelfTuning):
    """What both kinds of AutoEnsemble share.

    Args:
        time_limit: The most seconds for `fit`. A short limit leaves members out, and time to spare
            adds larger ones. This is the one setting under which the clock can change the model.
    """

    # Those that most often earn weight come first, so that later ones have a blend to improve.
    _learners = (
        Learner("boosted trees", None, prior=6.0, time_share=7.0, can_grow=True),
        SPLINES._replace(prior=0.5),
        NETWORK._replace(
            tune=partial(tune_network, keeps_folds=True), prior=3.0, time_share=4.0, can_grow=True
        ),
        KERNEL._replace(prior=1.5, time_share=2.0, can_grow=True),
        NEIGHBOURS._replace(prior=0.7, time_share=0.5),
        LINEAR._replace(
            tune=partial(tune_linear, style=LINES._replace(reach=1.0)), prior=0.3, time_share=0.5
        ),
    )

    @property
    def members_(self) -> Any:
        """A pandas frame of each member's held-out loss, its weight and its seconds to fit."""
        import pandas as pd  # the library needs it nowhere else

        return pd.DataFrame(self.state_.members, columns=MemberReport._fields)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoEnsembleClassifier(AutoEnsemble, SelfTuningClassifier):
    """The most accurate model for classes, with no settings and calibrated probabilities."""


@dataclass(kw_only=True, eq=False, repr=False)
class AutoEnsembleRegressor(AutoEnsemble, SelfTuningRegressor):
    """The most accurate model for numbers, with no settings."""
