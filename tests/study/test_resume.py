"""A resumed folder gives the numbers of a fresh run, or says why it cannot."""

import json
import shutil
import types

import numpy as np
import pytest
import xarray as xr
from sklearn.neighbors import KNeighborsClassifier

import bayesridge as br
from bayesridge.study import runner, store


def run(out, truth=None, learner=None, metrics=("bayes_test",), **settings):
    truths, learners = (
        {"t": truth or br.Truth([1.0], 1.0)},
        {"m": learner or br.Ridge(1.0, noise_sd=1.0)},
    )
    return br.run_study(truths, learners, [10], metrics, out=out, **{"replicates": 4} | settings)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


def as_first_release(path, **changes):
    with np.load(path) as saved:
        kept = {key: saved[key] for key in ("format_version", "task", "values", "flagged", "notes")}
    np.savez(path, **kept | changes)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["bayes_test", "coverage"])
@pytest.mark.parametrize(
    "source",
    [
        "def sd(X, *, level={}): return level + 0 * X[..., 0]",
        "SD = {}\ndef sd(X): return (lambda: SD)() + 0 * X[..., 0]",
        "SD = {}\ndef sd(X): return sum(SD for _ in [0]) + 0 * X[..., 0]",
        "config.SD = {}\ndef sd(X): return config.SD + 0 * X[..., 0]",
        "class Sd:\n def __call__(self, X): return {} + 0 * X[..., 0]\nsd = Sd()",
    ],
)
def test_an_edit_that_no_description_sees_is_refused(source, metric, tmp_path):
    def with_sd(value):
        exec(source.format(value), space := {"config": types.ModuleType("config")})
        return run(tmp_path, br.Truth([1.0], space["sd"]), metrics=[metric])

    first, before = with_sd(1.0), contents(tmp_path)
    with pytest.raises(br.InputError, match="is stale"):
        with_sd(5.0)
    assert contents(tmp_path) == before
    xr.testing.assert_identical(with_sd(1.0), first)


class Jittered:
    def fit(self, X, y):
        return br.Ridge(1.0, noise_sd=1.0).fit(X, y + np.random.default_rng().normal(size=y.shape))


@pytest.mark.parametrize(
    ("part", "culprit"),
    [
        ({"learner": Jittered()}, "learners.m"),
        (
            {"truth": br.Truth([1], 1, design=lambda _, n: np.random.default_rng().random((n, 1)))},
            "truths.t",
        ),
    ],
)
def test_unseeded_randomness_resumes_and_is_named(part, culprit, tmp_path):
    first = run(tmp_path, **part)
    with pytest.warns(br.BayesRidgeWarning, match=f"did not seed the randomness in {culprit}"):
        xr.testing.assert_identical(run(tmp_path, **part), first)


def test_a_folder_in_use_is_refused_and_then_released(tmp_path):
    refused = []

    def intrude(*_):
        with pytest.raises(br.InputError, match="Another study is running"):
            run(tmp_path)
        refused.append(True)

    xr.testing.assert_identical(run(tmp_path, progress=intrude), run(tmp_path))
    assert refused


def test_two_studies_that_both_found_the_folder_empty(tmp_path, monkeypatch):
    def overtaken(self, acquire=store.FileLock.acquire):
        monkeypatch.undo()
        run(tmp_path, rng=1)
        acquire(self)

    monkeypatch.setattr(store.FileLock, "acquire", overtaken)
    with pytest.raises(br.InputError, match="differs in: seed"):
        run(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize("other", [{"rng": 1}, {"metrics": ["bayes_test", "width"]}])
def test_a_chunk_from_another_study_is_refused(other, stamped, tmp_path):
    run(tmp_path / "a", memory_mb=1e-3)
    run(tmp_path / "b", memory_mb=1e-3, **other)
    copied = shutil.copy(tmp_path / "b/chunks/0-0-2-3.npz", tmp_path / "a/chunks")
    if not stamped:
        as_first_release(copied)
    with pytest.raises(br.InputError, match=r"0-0-2-3.npz .*another study"):
        run(tmp_path / "a")


def test_what_another_release_scored_differently_is_kept_and_computed_again(tmp_path):
    study = br.GaussianClasses([[-0.7], [0.7]]), KNeighborsClassifier(2)
    right = run(tmp_path, *study)
    (chunk,) = (tmp_path / "chunks").iterdir()
    as_first_release(chunk, values=np.full((1, 1, 4), 0.488))
    old = chunk.read_bytes()
    with pytest.warns(br.BayesRidgeWarning, match="computed again"):
        xr.testing.assert_identical(run(tmp_path, *study), right)
    assert next(tmp_path.glob("superseded-*/*.npz")).read_bytes() == old


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*is damaged")
def test_no_flipped_bit_in_a_chunk_changes_a_number(tmp_path, monkeypatch):
    right = run(tmp_path)
    # Writing the same results again would take nearly all of the time.
    monkeypatch.setattr(runner, "write_results", lambda results, store: None)
    (chunk,) = (tmp_path / "chunks").iterdir()
    good = chunk.read_bytes()
    directory = good.index(b"PK\x01\x02")
    for at in [*range(0, directory, 41), *range(directory, directory + 46)]:
        chunk.write_bytes(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :])
        xr.testing.assert_identical(run(tmp_path), right)


def test_classes_are_described_as_the_first_release_did(tmp_path):
    run(tmp_path, br.GaussianClasses([[-0.7, 0], [0.7, 0]]), br.LDA())
    ((_, truth),) = json.loads((tmp_path / "study.json").read_text())["plan"]["truths"]
    assert set(truth) == {"type", "means", "n_features", "covs", "proportions", "classes"}


def test_more_replicates_compute_only_the_new_ones_and_fewer_delete_none(tmp_path, monkeypatch):
    tasks, original = [], runner.run_chunk
    monkeypatch.setattr(
        runner, "run_chunk", lambda *call: tasks.append(call[1][2:]) or original(*call)
    )
    run(tmp_path, replicates=4)
    extended = run(tmp_path, replicates=9)
    before = contents(tmp_path)
    with pytest.warns(br.BayesRidgeWarning, match="holds results from 9 replicates"):
        fewer = run(tmp_path, replicates=6)
    assert tasks == [(0, 4), (4, 9)]
    assert contents(tmp_path) == before
    xr.testing.assert_allclose(extended, run(None, replicates=9), rtol=1e-12)
    xr.testing.assert_allclose(fewer, run(None, replicates=6), rtol=1e-12)
    assert xr.load_dataset(tmp_path / "results.nc", engine="h5netcdf").sizes["replicate"] == 9
