import json

import numpy as np
import pandas as pd
import pytest

from bayesridge.errors import InputError
from bayesridge.tables.encode.design import make_design
from bayesridge.tables.encode.encoding import Encoding
from bayesridge.tables.names import find_column

N = 30


@pytest.fixture
def table(rng):
    kinds = np.resize(["b", "a", "c"], N)
    return pd.DataFrame({"kind": kinds, "x": rng.normal(size=N), "y": rng.normal(size=N)})


def test_find_column():
    table = pd.DataFrame(columns=["Body mass ", "y", "Y"])
    assert find_column(table, " body MASS") == "Body mass "
    assert find_column(table, "Y") == "Y"
    with pytest.raises(InputError, match="could mean any"):
        find_column(table, "y ")
    with pytest.raises(InputError, match="Did you mean 'Body mass '"):
        find_column(table, "body mas")


def test_design_matches_pandas_dummies(table):
    table.loc[3, "x"] = table.loc[7, "y"] = table.loc[8, "kind"] = np.nan
    design = make_design(table.assign(note=["seen"] + [None] * (N - 1)), "Y")
    complete = table.dropna()
    expected = pd.get_dummies(complete[["kind", "x"]], prefix_sep="=", drop_first=True, dtype=float)
    pd.testing.assert_frame_equal(design.X, expected[["kind=b", "kind=c", "x"]])
    pd.testing.assert_series_equal(design.y, complete["y"])
    assert design.dropped_rows == 3
    assert "3 of 30 rows (data rows 4, 8, 9)" in design.notices[-1]
    assert "'note' (constant)" in design.notices[0]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("PassengerId", range(N), "identifier"),
        ("No.", range(N), "identifier"),
        ("Unnamed: 0", range(N), "identifier"),
        ("code", [f"A{i:03}" for i in range(N)], "identifier"),
        ("ticket", [f"PC {i}" if i % 2 else str(i) for i in range(N)], "identifier"),
        ("when", ["31/01/2024", "1/2/2024"], "dates"),
        ("when", ["2024-01-31T10:00:00Z", "2024-02-01 09:30"], "dates"),
        ("when", ["31 Jan 2024", "Feb 1, 2024"], "dates"),
        ("when", pd.date_range("2024-01-01", periods=N), "dates"),
        ("date", range(45000, 45000 + N), "dates"),
        ("same", [1.5], "constant"),
        ("nothing", [np.nan], "empty"),
    ],
)
def test_left_out(table, name, values, reason):
    encoding = Encoding.learn(table.assign(**{name: np.resize(values, N)}), "y")
    assert list(encoding.left_out) == [name]
    assert reason in encoding.left_out[name]


@pytest.mark.parametrize("name", ["x", "year", "s", "n", "paid", "humid", "heat index", "column_1"])
def test_distinct_whole_numbers_are_features(table, name):
    assert name in Encoding.learn(table.assign(**{name: range(1990, 1990 + N)}), "y").features


@pytest.mark.parametrize(
    ("values", "features"),
    [
        (["0", "1", "2", "3+"], ("v=1", "v=2", "v=3+")),
        (["36 months", "60 months"], ("v=60 months",)),
        (["TRUE", "false", "True"], ("v=true",)),
        ([True, False], ("v=true",)),
        (["AA", "Aa", "aa"], ("v=Aa", "v=aa")),
        (["May", "June"], ("v=May",)),
    ],
)
def test_categories(table, values, features):
    assert Encoding.learn(table.assign(v=np.resize(values, N)), "y").features[3:] == features


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize("cell", ["abc", "<0.5", "1,5", np.inf])
def test_a_stray_cell_is_reported_by_row(table, name, cell):
    table[name] = table[name].astype(object)
    table.loc[11, name] = cell
    with pytest.raises(InputError, match=f"'{name}'.*'{cell}' in data row 12"):
        make_design(table, "y")


def test_numbers_with_units_are_not_taken_for_free_text(table):
    with pytest.raises(InputError, match="'0 kg'"):
        make_design(table.assign(x=[f"{i} kg" for i in range(N)]), "y")


def test_a_text_target_serves_classification_only(table):
    assert Encoding.learn(table, "kind").features == ("x", "y")
    with pytest.raises(InputError, match="must be numeric"):
        make_design(table, "kind")


def test_levels_come_from_complete_rows(table):
    table.loc[table["kind"] == "a", "y"] = np.nan
    design = make_design(table, "y")
    assert design.encoding.features == ("kind=c", "x")
    assert not any("unseen" in notice for notice in design.notices)


def test_spellings_of_one_word_are_one_category(table):
    table["kind"] = ["male", "Male.", "FEMALE"] + ["Male", "Female", "Female"] * 9
    design = make_design(table, "y")
    assert design.X["kind=Male"].tolist() == [1, 1, 0] + [1, 0, 0] * 9
    assert "'male' as 'Male'" in design.notices[-1]
    assert "kind" in Encoding.learn(table.iloc[[0, 1, 3, 6]], "y").left_out


def test_feature_names_are_distinct(table):
    table = table.assign(**{name: range(N) for name in ("intercept", "intercept_2", "kind=b")})
    features = Encoding.learn(table, "y").features
    assert len({*features, "intercept"}) == len(features) + 1 == 7


def test_apply_gives_a_row_for_every_row(table):
    encoding = Encoding.learn(table, "y")
    stored = json.loads(json.dumps(encoding.to_dict(), sort_keys=True, allow_nan=False))
    assert Encoding.from_dict(stored) == encoding
    new = pd.DataFrame({"X ": [1, 2, None, 4], "more": 0, "kind": ["c", "z", "b", None]})
    encoded = encoding.apply(new)
    np.testing.assert_array_equal(encoded.X, [[0, 1, 1], *[[np.nan] * 3] * 3])
    assert encoded.complete.tolist() == [True, False, False, False]
    assert encoded.unseen.tolist() == [False, True, False, False]
    assert "data row 2: 'z'" in encoded.notices[0]


def test_a_category_that_was_read_as_a_number(table):
    encoding = Encoding.learn(table.assign(kind=np.resize(["01", "02", "X", "Y", "Z"], N)), "y")
    encoded = encoding.apply(pd.DataFrame({"kind": [2], "x": [7]}))
    assert encoded.X.to_numpy().tolist() == [[1, 0, 0, 0, 7]]


def test_the_target_never_stands_in_for_a_feature(table):
    encoding = Encoding.learn(table.rename(columns={"x": "Y"}), "y")
    with pytest.raises(InputError, match=r"lacks columns.*'Y'"):
        encoding.apply(table)


def test_a_likely_sentinel_is_pointed_out(table):
    table.loc[[2, 5], "x"] = -999
    assert "`missing=[-999]`" in make_design(table, "y").notices[-1]


def test_numbers_that_could_be_dates_are_pointed_out(table):
    design = make_design(table.assign(sold=range(45000, 45000 + N)), "y")
    assert "sold" in design.X
    assert "could be a spreadsheet's dates" in design.notices[-1]


def test_unusable_tables(table, monkeypatch):
    with pytest.raises(InputError, match="No column is left"):
        make_design(table, "y", drop=["KIND", "x"])
    with pytest.raises(InputError, match="is the target"):
        make_design(table, "y", drop=["y"])
    with pytest.raises(InputError, match=r"complete rows.*'y' 30"):
        make_design(table.assign(y=np.nan), "y")
    with pytest.raises(InputError, match="damaged"):
        Encoding.from_dict({"target": "y"})
    monkeypatch.setattr("bayesridge.tables.parse.cells.MAX_CELLS", 3 * N - 1)
    with pytest.raises(InputError, match="30 rows by 3 features"):
        make_design(table, "y")
