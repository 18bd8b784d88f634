"""scikit-learn's metadata routing: which of a call's extra arguments go to which member."""

from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import MethodMapping, process_routing


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def is_requested(owner: Any, name: str) -> bool:
    """Say whether any member has requested this argument of its owner's `fit`."""
    return is_routing() and bool(owner.get_metadata_routing().consumes("fit", [name]))


def mapping(**callees: str) -> MethodMapping:
    """Say, for each of an ensemble's methods, which method of a member it calls."""
    pairs = MethodMapping()
    for caller, callee in callees.items():
        pairs.add(caller=caller, callee=callee)
    return pairs


def routed(
    owner: Any, caller: str, metadata: dict[str, Any], member: str, callee: str
) -> dict[str, Any]:
    """Return the part of `metadata` that a member has requested for its method `callee`."""
    if not metadata:
        return {}
    if not is_routing():
        raise ValueError(
            f"{type(owner).__name__}.{caller} can pass {sorted(metadata)} to its members only "
            "under sklearn.set_config(enable_metadata_routing=True)."
        )
    return dict(process_routing(owner, caller, **metadata)[member][callee])
