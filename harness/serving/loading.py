"""`harness.load`: any saved model as a predictor, whose complaints are the harness's."""

import os
from typing import Any

import ensembles
from harness.errors import InputError, as_input_errors


class BadModelError(InputError, ValueError):
    """The harness's error for bad input, and the library's for a bad file."""


class Predictor(ensembles.Predictor):
    @as_input_errors()
    def predict(self, rows: Any, *, interval: float | None = None, explain: int = 0) -> Any:
        return super().predict(rows, interval=interval, explain=explain)


def load(path: str | os.PathLike, *, warm_up: bool = True) -> Predictor:
    """Open any saved model as a [`Predictor`][ensembles.Predictor]. No code from the file is run.

    Args:
        path: A file that `compare --save` or `ensembles.save` wrote.
        warm_up: Whether to get every kernel ready now, so that no prediction waits for one.

    Raises:
        InputError: If the file is missing, damaged or from a newer release.
    """
    try:
        predictor = Predictor.of(ensembles.load(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from None
    except ValueError as error:
        raise BadModelError(str(error)) from None
    return predictor.warm_up() if warm_up else predictor
