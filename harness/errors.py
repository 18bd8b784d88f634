"""The error that the command line and the site's build show without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


@contextmanager
def as_input_errors() -> Iterator[None]:
    """The library refuses a user's rows with a `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
