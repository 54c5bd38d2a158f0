"""Parquet and Stata files, read as their own tools read them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import bayesridge as br

RNG = np.random.default_rng(0)
AGE = RNG.integers(18, 80, 300)
TABLE = pd.DataFrame({"age": AGE, "y": 0.5 * AGE + RNG.normal(size=300)})


def slope(table):
    return br.fit_table(table, "y ~ age", priors="flat").posterior.mean[1]


def right(rows=slice(None)):
    return pytest.approx(np.polyfit(TABLE.age[rows], TABLE.y[rows], 1)[0])


@pytest.mark.parametrize("code", [99, "refused"])
def test_a_stata_column_with_some_labels_is_numbers(code, tmp_path):
    coded = TABLE.assign(age=np.r_[[99] * 20, AGE[20:]].astype("int16"))
    labels = {"age": {18: "youngest", 99: "refused"}}
    coded.to_stata(path := tmp_path / "t.dta", write_index=False, value_labels=labels)
    assert slope(br.read_table(path, missing=code)) == right(slice(20, None))


def test_two_stata_codes_may_share_a_label(tmp_path):
    labels = {"answer": {1: "yes", 2: "no", 8: "no answer", 9: "no answer"}}
    table = pd.DataFrame({"answer": np.array([2, 1, 9, 8], "int8")})
    table.to_stata(path := tmp_path / "t.dta", write_index=False, value_labels=labels)
    found = br.read_table(path)["answer"]
    assert found.tolist() == ["no", "yes", "no answer", "no answer"]
    assert found.cat.categories.tolist() == ["yes", "no", "no answer"]


def test_a_stata_file_with_an_odd_fourth_byte_or_no_line_break(tmp_path, monkeypatch):
    monkeypatch.setattr("bayesridge.tables.parse.source.MAX_LINE_BYTES", 10)
    table = pd.DataFrame({"q": np.ones(500, "int8")})
    table.to_stata(path := tmp_path / "t.dta", write_index=False)
    stored = path.read_bytes()
    path.write_bytes(stored[:3] + b"\x01" + stored[4:])
    pd.testing.assert_frame_equal(br.read_table(path), table)


@pytest.mark.parametrize("suffix", ["dta", "parquet"])
def test_a_missing_code_matches_in_single_precision(suffix, tmp_path):
    coded = TABLE.assign(age=np.r_[[-99.9] * 15, AGE[15:]].astype("float32"))
    path = tmp_path / f"t.{suffix}"
    coded.to_stata(path, write_index=False) if suffix == "dta" else coded.to_parquet(path)
    assert slope(br.read_table(path, missing=-99.9)) == right(slice(15, None))


def test_arrow_backed_columns_and_an_unused_list(tmp_path):
    backed = TABLE.convert_dtypes(dtype_backend="pyarrow")
    backed.to_parquet(tmp_path / "arrow.parquet")
    listed = pa.table({**TABLE.to_dict("list"), "tags": [[1, 2]] * 300})
    parquet.write_table(listed, tmp_path / "list.parquet")
    for table in (backed, tmp_path / "arrow.parquet", tmp_path / "list.parquet"):
        assert slope(table) == right()
    assert br.fit_table(tmp_path / "list.parquet", "y", drop=["tags"]).posterior.features == (
        "age",
    )


@pytest.mark.parametrize("index", [AGE, pd.RangeIndex(5, 305)])
def test_a_named_index_is_a_column(index, tmp_path):
    TABLE[["y"]].set_axis(pd.Index(index, name="age")).to_parquet(path := tmp_path / "t.parquet")
    assert br.read_table(path)["age"].tolist() == list(index)


def test_a_typed_file_under_another_name_is_told_its_suffix(tmp_path):
    TABLE.to_parquet(path := tmp_path / "t.bin")
    with pytest.raises(br.InputError, match=r"suffix \.parquet or \.dta"):
        br.read_table(path)


@pytest.mark.parametrize("code", [999_999, 999_999_999])
def test_a_long_run_of_nines_is_pointed_out(code):
    table = TABLE.assign(y=TABLE.y.mask(TABLE.index < 87, code))
    assert f"`missing=[{code}]`" in " ".join(br.fit_table(table, "y").notices)


def test_single_precision_compares_and_is_named_as_it_was_typed(tmp_path):
    doses = TABLE.assign(dose=np.resize([0.1, 0.2, 0.3], 300))
    doses.astype({"dose": "f4"}).to_parquet(path := tmp_path / "t.parquet")
    for formula in ("y ~ I(dose > 0.2) + I(0.1 == dose)", "y ~ C(dose)"):
        found, expected = (br.make_design(table, formula) for table in (path, doses))
        pd.testing.assert_frame_equal(found.X, expected.X)
        assert expected.encoding.apply(path).complete.all()


def test_codes_that_would_be_one_number_stay_apart(tmp_path):
    codes = TABLE.assign(icd=np.resize(["250.1", "250.10", "401.9"], 300))
    codes.to_parquet(path := tmp_path / "t.parquet")
    assert list(br.make_design(path, "y").X) == ["age", "icd=250.10", "icd=401.9"]


@pytest.mark.parametrize(("fitted", "new"), [([1, 2, 3, 4], [1, 2, 3]), ([1, 2, 3], [1, 2, 3, 4])])
@pytest.mark.parametrize("formula", ["y ~ k", "y ~ C(k)"])
def test_a_new_stata_file_has_labels_or_codes_as_the_fits_had(fitted, new, formula, tmp_path):
    paths, labels = [tmp_path / "fitted.dta", tmp_path / "new.dta"], {1: "10", 2: "20", 3: "50"}
    for path, codes in zip(paths, (fitted * 5, new), strict=True):
        table = pd.DataFrame({"k": codes, "y": codes})
        table.to_stata(path, write_index=False, value_labels={"k": labels})
    design = br.make_design(paths[0], formula)
    encoded = design.encoding.apply(paths[1])
    np.testing.assert_array_equal(encoded.X[:3], design.X[:3])
    assert encoded.unseen.sum() == len(new) - 3
