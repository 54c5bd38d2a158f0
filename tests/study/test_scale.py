"""The numbers depend on the plan alone: not on chunks, workers, engines or interruptions."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import bayesridge as br
from bayesridge._base import engines

SPEC = """
sizes = [8, 20]
replicates = 30
metrics = ["kl_risk", "bayes_test", "variance"]
[truths.sparse]
coef = {kind = "sparse", nonzero = 2}
n_features = 4
noise_sd = {kind = "funnel", base = 0.5, slope = 0.2}
[learners.known]
prior = {sd = 1.0}
noise_sd = 0.5
[learners.safe]
kind = "safe_bayes"
model = {kind = "unknown_noise", penalty = 1.0, noise_shape = 2.0, noise_scale = 1.0}
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(SPEC)
    return br.read_study(tmp_path / "study.toml")


def assert_same(left, right):
    xr.testing.assert_allclose(left, right, rtol=1e-11, atol=1e-13)


@pytest.mark.slow
def test_chunk_sizes_and_jobs(study):
    plain = br.run_study(**study)
    assert_same(br.run_study(**study, memory_mb=0.2), plain)
    xr.testing.assert_identical(br.run_study(**study, jobs=2), plain)
    longer = br.run_study(**study | {"replicates": 33, "sizes": [20]})
    assert_same(longer["per_replicate"][..., :30], plain["per_replicate"].sel(n=[20]))


@pytest.mark.slow
def test_a_dask_cluster_on_loopback(study):
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, scheduler_kwargs={"dashboard": False}, **settings) as cluster:
        spread = br.run_study(**study, scheduler=cluster.scheduler_address)
    xr.testing.assert_identical(spread, br.run_study(**study))


def test_a_worker_that_dies_is_reported():
    class Fatal:
        def fit(self, X, y):
            os._exit(1)

    study = {"t": br.Truth([1.0], 1.0)}, {"fatal": Fatal()}, [5], ["bayes_test"]
    with pytest.raises(br.InputError, match="A worker died"):
        br.run_study(*study, replicates=2, jobs=2)


def test_a_folder_that_cannot_take_the_results_is_refused_before_any_work(study, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        br.run_study(**study, out=tmp_path / "out", progress=interrupt)
    (tmp_path / "out" / "results.nc").mkdir()
    with pytest.raises(br.InputError, match="Cannot write"):
        br.run_study(**study, out=tmp_path / "out")
    assert len(list((tmp_path / "out" / "chunks").iterdir())) == 1


def test_a_default_may_be_spelled_out(study, tmp_path):
    for tempering in (1.0, 1):
        model = br.KnownNoiseModel(br.Prior(), 0.5, tempering=tempering)
        br.run_study(**study | {"learners": {"m": model}}, out=tmp_path / "out")


@pytest.mark.slow
def test_a_killed_study_resumes(study, tmp_path):
    script = (
        "import os, signal, bayesridge as br\n"
        "def die(task, done, total):\n"
        "    if done >= 40: os.kill(os.getpid(), signal.SIGKILL)\n"
        "br.run_study(**br.read_study('study.toml'), out='out', memory_mb=0.3, progress=die)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    first, *kept = sorted((tmp_path / "out" / "chunks").iterdir())
    stamps = [path.stat().st_mtime_ns for path in kept]
    first.write_bytes(first.read_bytes()[:100])
    with pytest.warns(br.BayesRidgeWarning, match="damaged"):
        resumed = br.run_study(**study, out=tmp_path / "out")
    assert kept
    assert stamps == [path.stat().st_mtime_ns for path in kept]
    assert_same(resumed, br.run_study(**study))
    assert_same(xr.load_dataset(tmp_path / "out" / "results.nc"), resumed)


def test_another_studys_folder_is_refused(tmp_path):
    def run(scale=1.0, penalty=1.0, folder="out", **changes):
        truth = br.Truth([1.0], 1.0, nonlinear=lambda X: scale * np.sin(X[..., 0]))
        study = {"t": truth}, {"r": br.Ridge(penalty)}, [5], ["bayes_test"]
        return br.run_study(*study, replicates=3, out=tmp_path / folder, **changes)

    xr.testing.assert_identical(run(), run(penalty=1))
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for changes, message in (
        ({"scale": 2.0}, "is stale: computed again, r under the truth t"),
        ({"penalty": 1.5}, "differs in: learners"),
        ({"rng": 1}, "differs in: seed"),
        ({"folder": "."}, "holds files but no study"),
    ):
        with pytest.raises(br.InputError, match=message):
            run(**changes)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    (tmp_path / "out" / "study.json").write_text(json.dumps({"format_version": 99, "plan": {}}))
    with pytest.raises(br.InputError, match="Upgrade"):
        run()


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, scheduler_kwargs={"dashboard": False}, **settings) as cluster:
        yield cluster


@pytest.mark.slow
def test_the_engines_run_any_function_on_this_release_alone(cluster, monkeypatch):
    calls, address = [(2, k) for k in range(7)], cluster.scheduler_address
    monkeypatch.setattr(engines, "_WINDOW", 3)
    for engine in ((1, None), (2, None), (1, address)):
        assert sorted(engines.run_chunks(pow, calls, *engine)) == [1, 2, 4, 8, 16, 32, 64]
    monkeypatch.setattr(engines, "__version__", "9.9")
    with pytest.raises(br.InputError, match="another release"):
        list(engines.run_chunks(pow, calls, 1, address))


@pytest.mark.slow
def test_a_cluster_whose_workers_are_gone_says_why_it_waits(cluster, monkeypatch):
    monkeypatch.setattr(engines, "_WINDOW", 1)
    results = engines.run_chunks(pow, [(2, 1), (2, 2)], 1, cluster.scheduler_address)
    assert next(results) == 2
    cluster.scale(0)
    cluster.sync(cluster._correct_state)
    said = []
    monkeypatch.setattr(engines, "warn", lambda text: (said.append(text), cluster.scale(1)))
    assert list(results) == [4]
    assert "no workers" in said[0]


@pytest.mark.slow
def test_the_workers_of_a_killed_study_end_and_its_scratch_is_cleared(study, tmp_path):
    script = (
        "import os, signal, bayesridge as br\n"
        "os.fsync = lambda _: os.path.exists('out/chunks') and os.kill(os.getpid(), 9)\n"
        "br.run_study(**br.read_study('study.toml'), out='out', memory_mb=0.3, jobs=2)"
    )
    # The workers hold the pipe open, so this returns only when they have ended too.
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=200
    )
    assert run.returncode == -signal.SIGKILL
    assert list(tmp_path.rglob("*.partial*"))
    br.run_study(**study, out=tmp_path / "out")
    assert not list(tmp_path.rglob("*.partial*"))


def test_workers_that_miss_a_setting_are_refused(monkeypatch):
    # Workers import the module afresh, as they would a user's file of settings.
    monkeypatch.setattr(json, "SD", 5.0, raising=False)
    truth = br.Truth([1.0], lambda X: getattr(json, "SD", 1.0) + 0 * X[..., 0])
    with pytest.raises(br.InputError, match="A worker gives other numbers"):
        br.run_study({"t": truth}, {"r": br.Ridge(1.0)}, [5], ["bayes_test"], jobs=2, memory_mb=0.1)
