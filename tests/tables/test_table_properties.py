"""Random tables, written in random dialects, must come back as they were."""

import csv
import gzip
import io
import warnings
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesridge.errors import BayesRidgeWarning, InputError
from bayesridge.tables.encode.design import make_design
from bayesridge.tables.parse.read import read_table

NAMES = ["x", "y", "body mass", "Größe", "price (€)", "a,b", "p;q", 'the "z"', "=sum", "t_2"]
WORDS = ["red", "dark blue", "Zürich", "one, two", "a;b", 'say "hi"', "two\nlines", "None"]
VALUES = [
    st.integers(-(10**7), 10**7),
    st.integers(-(10**7), 10**7).map(lambda i: i / 1000),
    st.floats(-1e30, 1e30),
    st.sampled_from(WORDS),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "data"


@st.composite
def tables(draw, separator):
    width = draw(st.integers(1, 5))
    # Unquoted, a lone name "a,b" above "1,5" is byte for byte a table of two columns.
    pool = [name for name in NAMES if name != "a,b" or (width > 1 and separator != " ")]
    names = draw(st.lists(st.sampled_from(pool), min_size=width, max_size=width, unique=True))
    n = draw(st.integers(1, 8))
    table = {}
    for i, name in enumerate(names):
        values = (
            draw(st.sampled_from(VALUES)) | st.none() if i else draw(st.sampled_from(VALUES[:3]))
        )
        table[name] = draw(st.lists(values, min_size=n, max_size=n))
    return table


@st.composite
def files(draw):
    separator = draw(st.sampled_from(",;\t| "))
    table = draw(tables(separator))
    decimal = draw(st.sampled_from(".,"))
    grouping = draw(st.sampled_from(["", "\xa0", "," if decimal == "." else "."]))
    gap = draw(st.sampled_from(["NA", "?", "#N/A"] + [""] * (separator != " ")))

    def spell(value):
        if value is None or isinstance(value, str):
            return value or gap
        return f"{value:_}".replace(".", decimal).replace("_", grouping)

    rows = [list(map(spell, row)) for row in zip(*table.values(), strict=True)]
    if len(table) > 1 and separator != " ":
        rows.insert(draw(st.integers(0, len(rows))), draw(st.sampled_from([[], [""] * len(table)])))
    titles = draw(st.sampled_from([[], [["Survey"], []]]))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=separator,
        lineterminator="\n",
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows([*titles, list(table), *rows])
    line_end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    data = text.getvalue().replace("\n", line_end).encode(encoding)
    options = {"separator": separator, "decimal": decimal, "header": len(titles) + 1}
    return table, gzip.compress(data) if draw(st.booleans()) else data, options


def columns(table):
    return {name: [None if pd.isna(v) else v for v in column] for name, column in table.items()}


@pytest.mark.slow
@settings(max_examples=100)
@given(files())
def test_a_stated_dialect_is_read_exactly(path, file):
    table, data, options = file
    path.write_bytes(data)
    assert columns(read_table(path, **options)) == table


@pytest.mark.slow
@settings(max_examples=200)
@given(files())
def test_a_detected_dialect_is_read_exactly_or_asked_about(path, file):
    table, data, options = file
    path.write_bytes(data)
    try:
        found = read_table(path)
    except InputError as error:
        if "`decimal=`" not in str(error):
            raise
        found = read_table(path, decimal=options["decimal"])
    # The one documented default: with no sign of a decimal comma, 1.234 has a decimal point.
    semicolons = options["separator"] == ";" and len(table) > 1
    if options["decimal"] == "," and not semicolons and columns(found) != table:
        assert not any(isinstance(v, float) and "." in repr(v) for c in table.values() for v in c)
        found = read_table(path, decimal=",")
    assert columns(found) == table


@settings(max_examples=200)
@given(st.text('ab12.,;\t "\n\n#-?', max_size=40).map(str.encode) | st.binary(max_size=40))
def test_any_content_gives_a_design_or_an_input_error(path, data):
    path.write_bytes(data)
    with suppress(InputError), warnings.catch_warnings():
        warnings.simplefilter("ignore", BayesRidgeWarning)
        table = read_table(path)
        make_design(table, table.columns[-1])
