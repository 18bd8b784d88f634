"""A file as people save it reads like a clean one, or the message says why it cannot."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from harness import InputError, prepare
from harness.data import TABLES
from harness.intake import files, sheet
from tests.harness.tables import customers

TABLE = customers()
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = prepare(TABLE, "Churn")


def written(**columns):
    changes = {name: TABLE[name].map(write) for name, write in columns.items()}
    return TABLE.assign(**changes).to_csv(index=False)


def dated(pattern):
    return written(joined=lambda day: day.strftime(pattern))


def read(tmp_path, content, target="Churn", **choices):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return prepare(path, target, **choices)


def assert_clean(data):
    assert data.columns == EXPECTED.columns
    assert data.categorical == EXPECTED.categorical
    np.testing.assert_allclose(data.X, EXPECTED.X, rtol=1e-12)
    np.testing.assert_array_equal(data.y, EXPECTED.y)


EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
SPELLINGS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "empty columns and rows at the end": EUROPEAN.replace("\n", ";;\r\n") + ";;;;;;;\r\n" * 9,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "title": "Churn\nExported 2024\n\n" + CLEAN,
    "padded title": "Target,Churn,,,,\n,,,,,\n" + CLEAN,
    "pandas index": TABLE.to_csv(),
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "repeated header": CLEAN + HEADER,
    "units": f"{HEADER}\n,,EUR,%,count,\n{BODY}",
    "labelled totals": CLEAN + "Total,,1,2,3,no\n",
    "bare totals": CLEAN + f",,{TABLE.balance.sum():.2f},,{TABLE.kids.sum()},no\n",
    "footer": CLEAN + "\nSource: our records\n",
    "header in capitals": CLEAN.replace("Churn", " CHURN "),
    "dollars": written(balance="${:,.2f} ".format),
    "euros": written(
        balance=lambda value: f"{value:,.2f}\xa0€".translate(str.maketrans(",.", ".,"))
    ),
    "accounting": written(balance=lambda value: f"({-value:,})" if value < 0 else f"{value:,}"),
    "Swiss": written(balance=lambda value: f"CHF {value:,}".replace(",", "’").replace("-", "−")),
    "percent": written(share="{:.0%}".format),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "short year first": dated("%y-%m-%d"),
    "short year last": dated("%d-%m-%y"),
    "named month": dated("%A, %B %d, %Y"),
    "short month": dated("%d-%b-%y"),
    "compact dates": dated("%Y%m%d"),
    "ISO with a time": dated("%Y-%m-%d 00:00:00"),
    "midnight": dated("%m/%d/%Y 12:00:00 AM"),
    "zone": dated("%Y-%m-%dT02:00:00+02:00"),
    "labels in any case": CLEAN.replace(",yes", ", YES ", 9).replace("Köln", "köln ", 5),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reads_like_the_clean_table(tmp_path, spelling):
    assert_clean(read(tmp_path, SPELLINGS[spelling]))


def test_the_clean_table_is_read_as_written():
    table = EXPECTED.labelled(EXPECTED.X).sort_values("balance")
    original = TABLE.sort_values("balance")
    assert table.balance.tolist() == original.balance.tolist()
    assert table.city.tolist() == original.city.tolist()
    assert table["joined (month)"].tolist() == original.joined.dt.month.tolist()
    assert np.array(EXPECTED.classes)[EXPECTED.y[table.index]].tolist() == original.Churn.tolist()


def test_parquet_workbooks_and_polars_read_alike(tmp_path):
    TABLE.to_parquet(tmp_path / "table.parquet")
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="Empty")
        pd.DataFrame({"About": ["Churn is a study"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2)
    for table in (tmp_path / "table.parquet", tmp_path / "table.xlsx", pl.from_pandas(TABLE)):
        assert_clean(prepare(table, "churn"))


def test_a_target_on_several_sheets_or_none_needs_a_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "table.xlsx") as book:
        customers(seed=1).to_excel(book, sheet_name="Old", index=False)
        TABLE.to_excel(book, sheet_name="New", index=False)
    with pytest.raises(InputError, match=r"'Old' and 'New' all have.*--sheet"):
        prepare(path, "Churn")
    with pytest.raises(InputError, match="no sheet has"):
        prepare(path, "Price")
    assert_clean(prepare(path, "Churn", sheet="new"))


def test_an_encoding_can_be_given(tmp_path):
    text = CLEAN.replace("Köln", "Київ").replace("ã", "a").encode("cp1251")
    assert "Київ" in read(tmp_path, text, encoding="cp1251").levels[0]
    with pytest.raises(InputError, match="not utf-8 text"):
        read(tmp_path, text, encoding="utf-8")


def test_a_byte_order_mark_is_no_part_of_a_quoted_header(tmp_path):
    assert_clean(read(tmp_path, SPELLINGS["all quoted"].encode("utf-8-sig"), encoding="utf-8"))


def test_a_workbooks_numbers_ignore_the_decimal_commas_of_its_text(tmp_path):
    weights = [f"{number},5 kg" for number in TABLE.kids]
    table = pd.DataFrame({"rate": TABLE.kids + 1.125, "weight": weights, "Churn": TABLE.Churn})
    table.to_excel(tmp_path / "table.xlsx", index=False)
    assert prepare(tmp_path / "table.xlsx", "Churn").X.min(axis=0).tolist() == [1.125, 0.5]


def test_a_workbooks_durations_are_seconds(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["wait", "Churn"])
    for kids, churn in zip(TABLE.kids, TABLE.Churn, strict=True):
        book.active.append([dt.timedelta(hours=12 * kids), churn])
    book.save(tmp_path / "table.xlsx")
    assert set(prepare(tmp_path / "table.xlsx", "Churn").X[:, 0]) == {0, 43_200, 86_400, 129_600}


def test_a_saved_index_with_gaps_is_no_feature(tmp_path):
    table = TABLE.set_axis(np.arange(len(TABLE)) ** 2)
    table.to_parquet(tmp_path / "table.parquet")
    assert_clean(prepare(tmp_path / "table.parquet", "Churn"))
    assert_clean(read(tmp_path, table.to_csv()))


def test_margins_that_were_left_out_are_named(tmp_path):
    warnings = " ".join(read(tmp_path, SPELLINGS["units"] + "Total,,1,2,3,\nA note\n").warnings)
    assert all(text in warnings for text in ("'EUR, %, count'", "'Total, 1, 2, 3'", "'A note'"))


def test_a_value_may_span_lines(tmp_path):
    assert_clean(read(tmp_path, CLEAN.replace("New York, NY", "New York,\nNY")))


def with_line(number, line):
    lines = CLEAN.split("\n")
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]])


REFUSED = {
    "is empty": b"",
    "file is empty": "\n \n",
    "not text": bytes(range(256)) * 20,
    "NUL bytes": CLEAN.replace("yes", "y\0s", 1),
    "damaged": b"PAR1 and no more",
    "damaged or protected": b"PK\x03\x04 and no more",
    "header but no rows": HEADER,
    "Did you mean 'Churned'": CLEAN.replace("Churn", "Churned"),
    "more than one column": CLEAN.replace("kids", "Churn"),
    "only 9 rows": "\n".join(CLEAN.split("\n")[:10]),
    "only one class": CLEAN.replace(",yes", ",no"),
    "two classes with at least 5 rows": CLEAN.replace(",yes", ",YES", 2).replace(",yes", ",no"),
    "could name the first or the second": "id,Churn\n"
    + "".join(f"{at},no,1\n" for at in range(40)),
    "line 7 has 7 cells": with_line(7, "2021-01-20,Rome, Italy,1,0.5,1,no"),
    "line 7 has a stray quote": with_line(7, '2021-01-20,"Rome,1,0.5,1,no'),
    "line 8 has a stray quote": with_line(8, '2021-01-20,"A,1,0,1,no\n2021-01-20,B",1,0,1,no'),
    "valid with the day first": written(joined=lambda day: f"{day.day % 12 + 1}/{day.month}/2021"),
    "dates with the day first .* and with the month first": dated("%d/%m/%Y") + "1/31/2021,,,,,no",
    "in two ways": written(balance=lambda value: f"{'$' if value > 500 else '€'}{value}"),
    "decimal mark or a thousands separator": "x;Churn\n1,234;no\n" + "950;yes\n7;no\n" * 20,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, REFUSED[message])


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        prepare(tmp_path / "none.csv", "y")
    with pytest.raises(InputError, match="not a file"):
        prepare(tmp_path, "y")


def test_the_limits_are_checked_before_the_rows_are_read(tmp_path, monkeypatch):
    wide = ",".join(["Churn", *map(str, range(sheet.MOST_COLUMNS))])
    with pytest.raises(InputError, match="20,001 columns"):
        read(tmp_path, wide + "\n1,2\n")
    monkeypatch.setattr(files, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="the limit is"):
        read(tmp_path, bytes(101))


RENTS = np.random.RandomState(0).randint(400, 9_000, len(TABLE))


@pytest.mark.parametrize("separator", ",;\t|")
def test_thousands_after_a_point_are_read_rightly_or_refused_with_any_separator(
    tmp_path, separator
):
    def rents(values, **choices):
        table = TABLE.assign(rent=[f"{it:,}".replace(",", ".") for it in values])
        table = table if separator == "," else table[["kids", "rent"]]
        return read(tmp_path, table.to_csv(index=False, sep=separator), "rent", **choices).y

    assert rents(RENTS).mean() == pytest.approx(RENTS.mean())
    few = np.resize([950, 1_234, 8_900], len(TABLE))
    for values in [few] + [RENTS + 1_000] * (separator != ","):
        with pytest.raises(InputError, match="decimal mark or a thousands separator"):
            rents(values)
        assert rents(values, decimal=",", task="regression").mean() == pytest.approx(values.mean())


def test_a_survey_with_two_header_rows_is_read(tmp_path):
    answers = np.random.RandomState(0).randint(1, 6, (60, 5))
    rows = [
        f"{at},{','.join(map(str, it))},{'Member' if at % 3 else 'Guest'}"
        for at, it in enumerate(answers)
    ]
    text = "\n".join(["Id,Rate each shop,,,,,Member", ",A,B,C,D,E,Response", *rows])
    data = read(tmp_path, text, "Member")
    assert data.columns == tuple(f"Rate each shop: {it}" for it in "ABCDE")
    assert (data.rows, data.classes, data.X.sum()) == (60, ("Guest", "Member"), answers.sum())
    request = files.Request(data.columns, in_batches=True)
    assert [len(it) for it in files.read_file(tmp_path / "table.csv", request)] == [60]


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize("first", [[], ["id"]])
def test_a_table_from_r_with_row_names_is_read(tmp_path, separator, first):
    table = TABLE.assign(joined=TABLE.joined.astype(str), id=TABLE.index + 500)[[*first, *TABLE]]
    table = table.rename(lambda at: str(at + 1))
    assert_clean(read(tmp_path, table.to_csv(sep=separator, index_label=False, quoting=2)))


def test_an_ascii_file_is_not_called_windows(tmp_path):
    text = TABLES["breast_cancer"].read().to_csv(index=False, lineterminator="\n")
    assert read(tmp_path, text, "target").origin.startswith("utf-8")


def test_a_row_of_data_at_either_end_is_learned_from(tmp_path):
    last = f"2021-01-20,Köln,1,0.5,{TABLE.kids.sum()},no\n"
    assert (
        read(tmp_path, f"{HEADER}\n,Oslo,,,,\n{BODY}{last}")
        .warnings[0]
        .startswith("Left out 1 row")
    )
    assert read(tmp_path, CLEAN + last).rows == len(TABLE) + 1
