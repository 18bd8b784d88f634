"""What the name of a column says about it, and the harness's way to look one up."""

import re

from ensembles.reading import names
from harness.errors import as_input_errors

find_name = as_input_errors()(names.find_name)
find_names = as_input_errors()(names.find_names)

CODE_WORDS = {"id", "uuid", "guid", "identifier", "key", "code", "zip", "zipcode", "postcode"}


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def is_named_as_code(name: str) -> bool:
    words = name_words(name)
    return words[0] == "id" or (words[-1] in CODE_WORDS and words[-2:-1] != ["of"])
