"""Every example runs, at a small size, prints numbers and draws its figure."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")
EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = {
    "bound_against_rows": {"sizes": [100, 300], "repeats": 1},
    "compare_posteriors": {"columns": 3},
    "funnel": {"forms": ["centred"], "draws": 200},
    "loo_and_evidence": {"draws": 100, "runs": 2, "mode": "FAST_COMPILE"},
    "sampler_test_bench": {"draws": 100, "only": ["NUTS"]},
    "study_bias_variance": {"replicates": 3},
    "study_coefficient_scatter": {"replicates": 20},
    "study_coverage": {"replicates": 10},
    "study_mcmc_risk": {"replicates": 2, "sampled": [1.0]},
    "study_overfitting": {"replicates": 10},
    "study_prior_map": {"steps": 5, "replicates": 10},
    "study_real_data": {"replicates": 5},
    "study_prior_scale": {"replicates": 10},
    "study_sparse_truth": {"replicates": 2, "models": ["hierarchical"], "mode": "FAST_COMPILE"}
    | {"sampler": "pymc", "chains": 2, "draws": 10, "tune": 10, "target_accept": 0.6},
    "study_tempering": {"replicates": 3, "sizes": [50, 100]},
}


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_example(name, tmp_path, monkeypatch, capsys):
    from matplotlib import pyplot

    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](**SMALL.get(name, {}))
    printed = capsys.readouterr().out
    assert re.search(r"\d", printed)
    assert not re.search(r"\bnan\b", printed, re.IGNORECASE)
    assert (tmp_path / f"{name}.png").stat().st_size > 5000
    pyplot.close("all")


def test_the_notebook_shows_every_result_as_a_page_or_a_figure(tmp_path):
    # In a process of its own, since the kernel's sockets and event loop outlive a test.
    command = [
        "-m",
        "jupyter",
        "execute",
        "--output",
        tmp_path / "run",
        EXAMPLES / "tutorial.ipynb",
    ]
    environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
    subprocess.run([sys.executable, *command], check=True, env=environment)
    cells = json.loads((tmp_path / "run.ipynb").read_text(encoding="utf-8"))["cells"]
    shown = [output for cell in cells for output in cell.get("outputs", [])]
    assert len(shown) == 8
    assert all({"text/html", "image/png"} & set(output.get("data", ())) for output in shown)
