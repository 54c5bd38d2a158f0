"""What a command's files give away or replace, and what a call leaves behind in its process."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import bayesridge as br
from bayesridge.cli.outputs import check_kinds
from bayesridge.plots.style import save_figure

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"wealth": RNG.lognormal(10, 1, 500).round(2), "job": ["a", "b"] * 250})
TABLE["y"] = np.log(TABLE.wealth) + RNG.normal(size=500)
TABLE["sick"] = np.where(TABLE.y > 10, "yes", "no")


def stored_size(path):
    return sum(array.size for array in xr.load_dataset(path, engine="h5netcdf").values())


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["certify", "t.csv", "--target", "sick"],
        ["fit", "t.csv", "--target", "y"],
        ["fit", "t.csv", "--formula", "y ~ bs(wealth, df=4)"],
        ["fit", "t.csv", "--formula", "y ~ cr(wealth, df=4, constraints='center')"],
    ],
)
@pytest.mark.filterwarnings("ignore:The leverage")
def test_a_commands_file_holds_nothing_for_each_row(command, cli):
    TABLE.to_csv("t.csv", index=False)
    cli(*command, "--out", "f.nc")
    assert stored_size("f.nc") < 100
    stored = Path("f.nc").read_bytes()
    assert not any(str(value).encode() in stored for value in TABLE.wealth.agg(["min", "max"]))
    cli("predict", "f.nc", "t.csv")


def test_the_rows_are_kept_when_asked_for_and_a_small_category_is_named(cli):
    TABLE.assign(job=["ceo", *TABLE.job[1:]]).to_csv("t.csv", index=False)
    said = cli("fit", "t.csv", "--target", "y", "--out", "f.nc").stderr
    assert "no guarantee of privacy" in said
    assert "too few rows to hide one: job=ceo." in said
    cli("fit", "t.csv", "--target", "y", "--out", "f.nc", "--with-rows")
    assert len(br.load("f.nc").loo()) == 500


@pytest.mark.slow
def test_only_an_output_of_the_same_kind_is_replaced_unless_forced(cli):
    for name in ("t.csv", "train.csv", "train.png"):
        TABLE.to_csv(name, index=False)
    fit = ["fit", "t.csv", "--target", "y"]
    for _ in range(2):
        cli(*fit, "--out", "f.nc", "--report", "f.html")
        cli("predict", "f.nc", "t.csv", "--out", "p.csv")
    for command in (
        ["predict", "f.nc", "t.csv", "--out", "train.csv"],
        [*fit, "--out", "train.csv"],
        [*fit, "--report", "train.csv"],
        ["certify", "t.csv", "--target", "y", "--out", "train.csv"],
        ["compare", "--figure", "train.png"],
    ):
        assert "--force" in cli(*command, status=2).stderr
    assert Path("train.csv").read_bytes() == Path("t.csv").read_bytes()
    pd.read_csv("p.csv").assign(measured=1).to_csv("mine.csv", index=False)
    assert "--force" in cli("predict", "f.nc", "t.csv", "--out", "mine.csv", status=2).stderr
    Figure().savefig("compare.png")
    assert "--force" in cli("compare", status=2).stderr
    for name in ("ours.png", "ours.pdf", "ours.svg"):
        save_figure(Figure(), name)
        check_kinds({"a figure": Path(name)}, force=False)
    cli("predict", "f.nc", "t.csv", "--out", "train.csv", "--force")
    assert Path("train.csv").read_bytes() == Path("p.csv").read_bytes()


@pytest.mark.slow
def test_threads_leave_no_filter_that_hides_warnings(tmp_path):
    TABLE[:3].to_csv(path := tmp_path / "t.csv", index=False)
    posterior = br.fit_table(TABLE, "y ~ center(log(wealth)) * job").posterior
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda table: br.predict_table(posterior, table), [TABLE[:3], path] * 20))
    assert warnings.filters == before


def test_printing_a_result_spells_out_control_characters(rng):
    name = "x\x1b[2J"
    table = pd.DataFrame({name: rng.normal(size=40), f"y{name}": rng.normal(size=40)})
    fit = br.fit_table(table, f"y{name}")
    draws = {name: rng.normal(size=(2, 50))}
    results = [
        *(fit, fit.posterior, fit.contrast({name: 1}), br.prior_sensitivity(fit)),
        *(br.certify_table(table, f"y{name}"), br.diagnose(draws), br.agreement(draws, draws)),
    ]
    for result in results:
        assert "\x1b" not in str(result)
        assert "x\\x1b[2J" in str(result)


@pytest.mark.slow
def test_damaged_machine_code_is_written_again(tmp_path):
    (tmp_path / "cached.py").write_text(
        "import numba\n"
        "from bayesridge.inference.numba_cache import checked_cache\n"
        "def twice(x):\n    return 2 * x\n"
        "with checked_cache(twice):\n"
        "    compiled = numba.cfunc('f8(f8)', cache=True)(twice)\n"
        "print(compiled.ctypes(4.0), compiled.cache_hits)\n"
    )

    def run():
        command = [sys.executable, "-c", "import cached"]
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        return done.stdout.split()

    assert run() == ["8.0", "0"]
    (file,) = tmp_path.rglob("*.nbc")
    good = file.read_bytes()
    start = good.find(b"\x7fELF") + 100
    file.write_bytes(good[:start] + bytes(64) + good[start + 64 :])
    assert (run(), run()) == (["8.0", "0"], ["8.0", "1"])
