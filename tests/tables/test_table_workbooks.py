import datetime

import openpyxl
import pytest

from bayesridge.errors import InputError
from bayesridge.tables.encode.design import make_design
from bayesridge.tables.parse.read import read_table


@pytest.fixture
def save(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_sheet_with_a_title_and_margins(save):
    rows = [[], [None, "Results"], [], [None, "day", "x", 2020, "ok"]]
    rows += [[None, datetime.date(2024, 1, i), i + 0.125, i * i, i > 2] for i in range(1, 5)]
    path = save(data=rows)
    table = read_table(path)
    assert table.equals(read_table(path, header=4))
    assert table["x"].tolist() == [1.125, 2.125, 3.125, 4.125]
    design = make_design(table, "2020")
    assert design.encoding.features == ("x", "ok=true")
    assert design.y.tolist() == [1, 4, 9, 16]


def test_true_numbers_do_not_depend_on_the_decimal_mark_of_text(save):
    table = read_table(save(data=[["x", "y"], [1.234, "2,5"], ["#DIV/0!", 1e-20]]))
    assert table.fillna(0).to_numpy().tolist() == [[1.234, 2.5], [0, 1e-20]]
    with pytest.raises(InputError, match="`decimal=`"):
        read_table(save(data=[["x", "y"], [1.5, "1,234"]]))


def test_choosing_a_sheet(save):
    path = save(first=[["x"], [1]], second=[["y"], [2]])
    with pytest.raises(InputError, match=r"'first', 'second'.*`sheet=`"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'second'"):
        read_table(path, sheet="secnd")
    for sheet in ("Second", 3, "3"):
        assert list(read_table(path, sheet=sheet)) == ["y"]


def test_a_sheet_of_notes_is_passed_over(save):
    assert list(read_table(save(notes=[["Read me"], ["by", "us"]], data=[["x"], [1]]))) == ["x"]


def test_empty_and_truncated_workbooks(save):
    path = save()
    with pytest.raises(InputError, match="is empty"):
        read_table(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="as a workbook"):
        read_table(path)


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CV600000"] = 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="600,000 rows by 100 columns"):
        read_table(tmp_path / "book.xlsx")
