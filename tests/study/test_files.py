"""The study files that we ship, and a folder that an earlier release wrote."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesridge as br

DATA = Path(__file__).parent / "data"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*The evidence is greatest")
@pytest.mark.parametrize("name", sorted(p.stem for p in EXAMPLES.glob("studies/*.toml")))
def test_each_example_file_runs(name):
    study = br.read_study(EXAMPLES / "studies" / f"{name}.toml")
    assert np.isfinite(br.run_study(**study | {"replicates": 2})["per_replicate"]).all()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DATA / "stored", tmp_path / "out")


def test_a_stored_study_opens_without_new_work(folder, monkeypatch):
    monkeypatch.setattr("bayesridge.study.runner.run_chunk", None)
    results = br.run_study(**br.read_study(DATA / "stored.toml"), out=folder)
    expected = pd.read_csv(DATA / "stored" / "summary.csv")
    summary = br.study_summary(results)[expected.columns]
    pd.testing.assert_frame_equal(summary, expected, check_dtype=False, rtol=1e-12, atol=0)


def test_a_stored_study_resumes(folder):
    (folder / "chunks" / "1-0-0-3.npz").unlink()
    results = br.run_study(**br.read_study(DATA / "stored.toml"), out=folder)
    assert np.isfinite(results["per_replicate"]).all()
    # The new chunk is not compared, since NumPy may change its random streams.
    expected = pd.read_csv(DATA / "stored" / "summary.csv").query("truth == 'correlated'")
    np.testing.assert_allclose(results["mean"][0].to_numpy().ravel(), expected["mean"], rtol=1e-12)


def test_a_stored_study_is_extended(folder):
    study = br.read_study(DATA / "stored.toml")
    stored = br.run_study(**study, out=folder)["per_replicate"]
    extended = br.run_study(**study | {"replicates": 7}, out=folder)["per_replicate"]
    # The last metric is the bound, whose trade-off is chosen from all the replicates.
    np.testing.assert_array_equal(extended[..., :-1, :3], stored[..., :-1, :])
    fresh = br.run_study(**study | {"replicates": 7})["per_replicate"]
    np.testing.assert_allclose(extended, fresh, rtol=1e-10)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*There is no certificate", "ignore:.*are flagged")
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_glm_keeps_its_meaning(version, tmp_path, recwarn):
    folder = shutil.copytree(DATA / f"glm_{version}", tmp_path / "out")
    stored = pd.read_csv(folder / "summary.csv").set_index(["learner", "metric"])["mean"]
    study = br.read_study(DATA / f"glm_{version}.toml") | {"replicates": 4}
    br.run_study(**study, out=folder)
    found = br.run_study(**study, out=folder)["per_replicate"].sel(learner="glm")[0, 0]
    np.testing.assert_allclose(found[:, :3].mean("replicate"), stored["glm"], rtol=1e-12)
    said = any("stands for its Laplace approximation" in str(one.message) for one in recwarn)
    assert said == (version == 1)
    model = study["learners"]["glm"]
    meant = {"glm": br.LaplaceApproximation(model) if version == 1 else model}
    fresh = br.run_study(**study | {"learners": meant})["per_replicate"][0, 0, 0]
    np.testing.assert_allclose(found[:, 3], fresh[:, 3], rtol=1e-9)
