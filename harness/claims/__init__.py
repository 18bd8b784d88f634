"""Rules of thumb about ensembles, each with a check that turns recorded rows into a verdict."""

from harness.claims import bagging, boosting, forests, limits, stacking  # noqa: F401 (they register)
from harness.claims.claim import CLAIMS, Claim, Finding, findings, in_order

__all__ = ["CLAIMS", "Claim", "Finding", "findings", "in_order"]
