"""The one way in which the library and the harness replace a file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: str | os.PathLike) -> Iterator[IO[bytes]]:
    """Yield a draft that takes the place of `path` once it is complete and on the disk.

    The draft lies beside its target. On Windows, one made in a temporary folder would keep that
    folder's private access list after it had moved.
    """
    target = Path(path).resolve()
    target.parent.stat()  # so that an error names the missing folder, and not the draft
    draft = target.with_name(f".ensembles-{secrets.token_hex(8)}.draft")
    # Whoever may not read the old file may not read the draft either.
    mode = target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
