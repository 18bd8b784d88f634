import json
import re
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ensembles
from ensembles.io.archive import VERSION
from ensembles.io.kinds import PARTS
from ensembles.io.schema import fields_of
from tests.io.record import SAVED, models
from tests.samples import CLASSES, outputs


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.model")), ids=lambda path: path.stem)
def test_a_file_of_any_release_predicts_what_it_did(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    found = outputs(ensembles.load(path), pd.DataFrame(expected["rows"]))
    assert_allclose(found, expected["outputs"], rtol=1e-12, atol=1e-12)


def test_every_kind_has_a_file():
    lacking = [name for name, *_ in models() if not (SAVED / f"{name}.v{VERSION}.model").exists()]
    assert not lacking, "run `python -m tests.io.record`, and commit what it writes"


def test_every_field_that_the_manual_names_still_exists():
    """A state's fields are a file's, and old files lack some of the optional ones."""
    page = (Path(__file__).parents[2] / "docs/library/format.md").read_text("utf-8")
    rows = page.partition("\n## Estimators")[2].partition("\n#")[0].splitlines()
    named = {
        it for row in rows if row[:1] == "|" for it in re.findall(r"`(\w+)`", row.split("|")[2])
    }
    assert named
    assert not named - {name for kind in CLASSES for name in fields_of(kind.state_type)}


def test_the_manual_names_every_kind_and_field():
    page = (Path(__file__).parents[2] / "docs/library/format.md").read_text("utf-8")
    kinds = [kind.name.removeprefix("sklearn.") for kind in PARTS]
    fields = [name for kind in CLASSES for name in fields_of(kind.state_type)]
    assert [name for name in kinds + fields if f"`{name}`" not in page] == []
