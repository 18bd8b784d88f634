"""A `Blend` and its layers as a file's fields. Their estimator's state checks that they fit."""

from typing import Any

import numpy as np

from ensembles.estimators.core.checks import array, require
from ensembles.io.trees import LINK_NAMES, LINKS
from ensembles.model.blend import Blend
from ensembles.model.layers.additive import Additive
from ensembles.model.layers.chain import Chain, Layer
from ensembles.model.layers.dense import Dense
from ensembles.model.layers.distances import Kernel, Nearest
from ensembles.model.predict import Model

# Each field's kind of number and its axes, of which a plain number has none.
LAYERS: dict[Any, list[tuple[type, int]]] = {
    Additive: [(int, 1), (float, 1), (float, 2), (float, 1)],
    Dense: [(float, 3), (float, 1), (float, 0)],
    Kernel: [(float, 2), (float, 2), (float, 0)],
    Nearest: [(float, 2), (float, 2), (float, 1), (int, 0), (float, 0)],
}


def layer_from(kind: Any, fields: dict[str, Any]) -> Layer:
    parts = []
    for part, (number, axes) in zip(kind(**fields), LAYERS[kind], strict=True):
        is_sound = (part.dtype, part.ndim) == (number, axes) if axes else type(part) is number
        require(is_sound, f"its {kind.__name__} layer has a field of the wrong type")
        parts.append(np.ascontiguousarray(part) if axes else part)
    return kind(*parts)


def blend_fields(blend: Blend) -> dict[str, Any]:
    chains = [chain.layers for chain in blend.chains]
    return vars(blend) | {"link": LINK_NAMES[blend.link], "chains": chains}


def blend_from(fields: dict[str, Any]) -> Blend:
    fields |= {"link": LINKS[fields["link"]], "chains": [*map(Chain, fields["chains"])]}
    blend = Blend(**fields)
    require(
        array("f", 1)(blend.baseline)
        and isinstance(blend.trees, Model | None)
        and all(type(layer) in LAYERS for chain in blend.chains for layer in chain.layers)
        and [*map(type, blend.weights)] == [float] * len(blend.chains),
        "its blend has a field of the wrong type",
    )
    return blend
