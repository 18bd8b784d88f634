"""A fitted state as a file's fields, each of which must be what the state's annotation says."""

from contextlib import suppress
from dataclasses import Field, fields
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

from ensembles.estimators.core.checks import require
from ensembles.estimators.core.state import State


def fields_of(kind: type[State]) -> dict[str, Field[Any]]:
    """Return a state's fields, by their names in a file."""
    return {field.metadata.get("saved as", field.name): field for field in fields(kind)}


def _is_absent(field: Field[Any], value: Any) -> bool:
    """An optional field is left out at its default: `None`, or `...` where that has a meaning."""
    return value is field.default and value in (None, ...)


def state_fields(state: State) -> dict[str, Any]:
    return {
        name: value
        for name, field in fields_of(type(state)).items()
        if not _is_absent(field, value := getattr(state, field.name))
    }


def state_from(kind: type[State], saved: dict[str, Any], owner: str) -> State:
    """Return a state whose fields have the right types. They have yet to be checked together."""
    schema, values = fields_of(kind), {}
    require(saved.keys() <= schema.keys(), f"its {owner} has fields of a newer release")
    for name, field in schema.items():
        if name in saved or not _is_absent(field, field.default):
            fault = f"the field {name!r} of its {owner} is missing or wrong"
            require(name in saved and not _is_absent(field, saved[name]), fault)
            try:
                values[field.name] = _typed(saved[name], field.type)
            except TypeError:
                raise ValueError(fault) from None
    return kind(**values)


def _typed(value: Any, annotation: Any) -> Any:
    """Return a value as the annotation has it, or raise TypeError. A named tuple was a list."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        for option in arguments:
            with suppress(TypeError):
                return _typed(value, option)
    elif origin is Annotated:  # with a test, which stands in for the type
        if arguments[1](value):
            return value
    elif origin is list:
        return [_typed(item, arguments[0]) for item in _typed(value, list)]
    elif issubclass(annotation, tuple):
        if len(_typed(value, list)) == len(annotation.__annotations__):
            return annotation(*map(_typed, value, annotation.__annotations__.values(), strict=True))
    elif isinstance(value, annotation):
        return value
    raise TypeError
