"""`save` and `load`."""

import os
import struct
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.checks import require
from ensembles.io.archive import read_archive, write_archive
from ensembles.io.document import read_document, write_document
from ensembles.io.replacing import replacing

# What zipfile, json and NumPy raise when a part is missing or is not what it should be.
DAMAGE = (
    zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, RuntimeError, MemoryError,
    LookupError, TypeError, AttributeError, ArithmeticError,
)  # fmt: skip


def save(model: Any, path: str | os.PathLike, *, classes: Sequence[type] = ()) -> None:
    """Write a fitted model to a file that every later release can open.

    The old file stays whole until the new one is complete and has been read back. A function among
    the parameters is left out, since only `fit` needs it.

    Args:
        model: A fitted estimator. Its members may be ours, or scikit-learn's linear models.
        path: The file to write.
        classes: Your own classes to allow as well. Each is stored as its constructor's parameters
            and its public attributes that end in an underscore.

    Raises:
        ValueError: Naming whatever part of the model cannot be saved.
    """
    if isinstance(model, Estimator):
        check_is_fitted(model)
    document, blocks = write_document(model, classes)
    target = Path(path)
    require(
        target.is_file() or not target.exists(), f"{path} is not a file, so it is not replaced."
    )
    with replacing(target) as draft:
        write_archive(draft, document, blocks)
        draft.flush()
        load(draft.name, classes=classes)


def load(path: str | os.PathLike, *, classes: Sequence[type] = ()) -> Any:
    """Read a model that `save` wrote. No code from the file is run.

    Args:
        path: The file to read.
        classes: The classes that `save` was given.

    Raises:
        ValueError: If the file is truncated, altered, oversized, or from a newer release.
    """
    with Path(path).open("rb") as file:
        try:
            return read_document(*read_archive(file), classes)
        except ValueError as error:
            raise ValueError(f"Cannot load {path}: {str(error).rstrip('.')}.") from error
        except DAMAGE as error:
            raise ValueError(
                f"Cannot load {path}: it is damaged, or is not a saved model ({error!r})."
            ) from error
