"""A parameter is described once, where it is declared, and shown by every class that has it."""

import inspect
import re

SECTIONS = ("Args", "Attributes")


def with_inherited_sections(owner: type) -> str:
    """Return a class's docstring, with the entries of its ancestors after its own."""
    docstrings = [inspect.cleandoc(vars(kind).get("__doc__") or "") for kind in owner.__mro__]
    parts = [re.split(f"\n\n(?:{'|'.join(SECTIONS)}):\n", docstrings[0])[0]]
    for section in SECTIONS:
        entries: dict[str, str] = {}
        for docstring in docstrings:
            for entry, name in _entries(docstring, section):
                entries.setdefault(name, entry)
        if entries:
            parts.append("\n".join([f"{section}:", *entries.values()]))
    return "\n\n".join(parts)


def _entries(docstring: str, section: str) -> list[tuple[str, str]]:
    body = docstring.partition(f"\n{section}:\n")[2].partition("\n\n")[0]
    return re.findall(r"^( {4}(\w+):.*(?:\n {8}.*)*)", body, re.MULTILINE)
