"""The code behind each model that the chooser can recommend."""

from collections.abc import Iterator
from itertools import product

from harness.analyse.grid import BANDS
from harness.data import GENERATORS
from harness.models.contenders import CONTENDERS
from harness.models.recipes import recipe
from harness.models.trial import Setup
from harness.results.layout import Row
from harness.results.study import CHOICES


def recipes(threads: int) -> Iterator[Row]:
    for band, name in product(BANDS, ("friedman1", "noisy_xor")):
        setup = Setup(GENERATORS[name].draw(band, 0), 0, threads)
        for model in CHOICES:
            lines = recipe(CONTENDERS[model].build(setup)).splitlines()
            has_classes = bool(setup.train.classes)
            yield {
                "band": band,
                "has_classes": has_classes,
                "model": model,
                "code": ";".join(lines),
            }
