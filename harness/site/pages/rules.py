"""Every rule of thumb, by topic."""

from collections import Counter
from typing import Any

from harness.claims import CLAIMS, in_order
from harness.report.sentences.runs import provenance
from harness.site.evidence import Evidence

# Each topic's heading, its claims, and the page that explains it.
TOPICS = (
    ("Averaging", range(1, 5), "../learn/averaging.md"),
    ("Bagging", range(5, 8), "../learn/bagging.md"),
    ("Random forests", range(8, 12), "../learn/forests.md"),
    ("AdaBoost", range(12, 14), "../learn/adaboost.md"),
    ("Gradient boosting", range(14, 16), "../learn/gradient-boosting.md"),
    ("Stacking", range(16, 20), "../learn/stacking.md"),
    ("Costs and limits", range(20, 26), "../hurt/latency.md"),
)


def values(evidence: Evidence) -> dict[str, Any]:
    verdicts = Counter(evidence.finding(number).verdict for number in CLAIMS)
    topics = [
        (heading, [claim.number for claim in in_order() if claim.group in groups], page)
        for heading, groups, page in TOPICS
    ]
    return {"topics": topics, "verdicts": verdicts, "provenance": provenance}
