"""Workbooks as people save them. Each gives the clean one's result, or advice that does."""

import datetime
import re

import openpyxl
import pandas as pd
import pytest

import regcheck

HEADER = ["id", "day", "amount"]
ROWS = [[1, datetime.date(2031, 3, 14), 0.1], [2, datetime.datetime(2031, 3, 15, 10, 30), None]]
RECORDS = [dict(zip(HEADER, row)) for row in ROWS]


@pytest.fixture
def workbook(tmp_path):
    def write(rows, change=lambda book: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def use_1904(book):
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904


def test_forms_that_need_no_setting(workbook):
    assert regcheck.diff(RECORDS, workbook([HEADER, *ROWS]))
    assert regcheck.diff(RECORDS, workbook([HEADER, *ROWS], use_1904))
    assert regcheck.diff(RECORDS, workbook([[], *([None, None, *row] for row in [HEADER, *ROWS]), [], ["", ""]]))
    assert regcheck.diff(RECORDS, workbook([[" id", "day ", "amount", ""], *ROWS]))


def test_the_advice_on_a_title_and_on_sheets_works(workbook):
    titled = workbook([["Orders"], [], ["Printed", "today"], HEADER, *ROWS])
    lines = re.search(r"skip_lines: (\d+)", regcheck.diff(RECORDS, titled).reason["message"])[1]
    assert regcheck.diff(RECORDS, titled, input={"skip_lines": int(lines)})

    two = workbook([HEADER, *ROWS], lambda book: book.create_sheet("Notes"))
    sheet = re.search(r'sheet: "(.+)"', regcheck.diff(RECORDS, two).reason["message"])[1]
    assert regcheck.diff(RECORDS, two, input={"sheet": sheet})
    assert "Notes" in regcheck.diff(RECORDS, two, input={"sheet": "Totals"}).reason["message"]


def test_the_settings_of_text_apply(workbook):
    assert regcheck.diff(RECORDS, workbook([HEADER, *ROWS, [], ["Total", None, 0.1]]), input={"skip_footer": 1})
    no_footer = workbook([HEADER, *ROWS, [3, None, 0.1]])
    assert regcheck.diff(RECORDS, no_footer, input={"skip_footer": 1}).reason["code"] == "incomplete"
    assert regcheck.diff(RECORDS, workbook(ROWS), input={"header": HEADER})
    gap = workbook([HEADER, ROWS[0], [], ROWS[1]])
    assert "empty_rows: skip" in str(regcheck.diff(RECORDS, gap))
    assert regcheck.diff(RECORDS, gap, input={"empty_rows": "skip"})
    as_text = workbook([HEADER, ["1", *ROWS[0][1:]], ROWS[1]])
    assert not regcheck.diff(RECORDS, as_text) and regcheck.diff(RECORDS, as_text, input={"types": {"id": "number"}})


def test_an_error_cell_is_no_null_unless_the_suite_says_so(workbook, suite):
    book = workbook([HEADER, ROWS[0], [*ROWS[1][:2], "#N/A"]])
    case = "- {id: a, each: amount is null or amount > 0}"
    report = regcheck.check(suite(case), book)
    assert report.failures[0].examples[0]["line"] == 3 and "input.nulls" in str(report)
    assert regcheck.check(suite(case, "input: {nulls: ['#N/A']}"), book)


@pytest.mark.parametrize(
    ("rows", "says"),
    [
        ([HEADER, [1, None, "=A2*2"]], "the formula in C2 has no stored value"),
        ([["id", "id"], [1, 2]], "B1 repeats the name"),
        ([HEADER, *[ROWS[0]] * 30, [3, None, None, "note"]], "D32 has a value, and its column has no name"),
    ],
)
def test_what_cannot_be_read_right_is_named(workbook, rows, says):
    assert says in regcheck.diff(RECORDS, workbook(rows)).reason["message"]


def test_pandas_writes_the_same_table_to_a_workbook_as_to_csv(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "name": ["a", None], "ok": [True, False]})
    frame.to_excel(tmp_path / "a.xlsx")
    frame.to_csv(tmp_path / "a.csv")
    assert regcheck.diff(tmp_path / "a.csv", tmp_path / "a.xlsx")


def test_midnight_among_timestamps_is_a_timestamp(tmp_path):
    frame = pd.DataFrame({"at": pd.date_range("2031-01-01", periods=3, freq="12h")})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert regcheck.diff(frame, tmp_path / "a.xlsx")
