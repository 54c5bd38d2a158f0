import json
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayesridge as br

pytestmark = pytest.mark.filterwarnings("ignore:The leverage is near 1")

SAVED = Path(__file__).parent / "saved"
# No random stream is involved, so these are the same posteriors in every release.
X = pd.DataFrame({"a/b": [0.0, 1, 2, 3, 5, 8], "$c$ <é>": [1.0, -1, 2, 0, 3, 1]})
Y = np.array([0.3, 0.4, 3.1, 2.8, 6.9, 8.2])
TABLE = X.assign(kind=list("uvuvuv"), y=Y)
CORRELATED = br.Prior.from_cov([[2, 1], [1, 2]], mean=[0.5, 0])
WAVES = np.sin(np.arange(80.0) ** 2).reshape(2, 20, 2)
KINDS = {
    "known_noise": lambda: br.KnownNoiseModel(CORRELATED, 0.5, intercept=True, tempering=0.5).fit(
        X, Y, weights=[1, 2, 1, 0, 1, 3]
    ),
    "unknown_noise": lambda: br.UnknownNoiseModel(0.5, 2.0, 1.0).fit(X, [Y, 2 * Y]),
    "table": lambda: br.fit_table(TABLE, "y", priors="shrink").posterior,
    "point": lambda: br.Ridge(1.0, noise_sd=0.5).fit(X, Y),
    "gaussian": lambda: br.UnknownNoiseModel(0.5, 2.0, 1.0).fit(X, Y).gaussian(),
    "draws": lambda: br.from_draws(WAVES, noise_sd=2 + WAVES[..., 0], names=list(X)),
}


def assert_same(loaded, posterior):
    assert (type(loaded), loaded.names) == (type(posterior), posterior.names)
    assert loaded.encoding == posterior.encoding
    new = np.ones((2, len(posterior._columns.features)))
    assert_allclose(loaded.cov, posterior.cov)
    assert_allclose(loaded.predict(new).log_prob([1, 2]), posterior.predict(new).log_prob([1, 2]))
    if hasattr(posterior, "loo"):
        assert_allclose(loaded.loo(), posterior.loo())
        assert_allclose(loaded.update(new, [1, 2]).cov, posterior.update(new, [1, 2]).cov)


@pytest.mark.parametrize("kind", KINDS)
def test_a_round_trip_even_over_the_loaded_file(kind, tmp_path):
    posterior, path = KINDS[kind](), tmp_path / "fit.nc"
    br.save(posterior, path)
    br.save(br.load(path), path)
    assert_same(br.load(path), posterior)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_format_1_still_open(kind):
    assert_same(br.load(SAVED / f"{kind}_1.nc"), KINDS[kind]())


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_format_2_open(kind):
    assert_same(br.load(SAVED / f"{kind}_2.nc"), KINDS[kind]())


LONG = pd.DataFrame(
    {"x": np.arange(1.0, 41), "kind": list("uvwv") * 10, "y": 3 + WAVES[..., 0].ravel()}
)
OF_TABLES = {
    "formula": lambda: br.fit_table(
        LONG, "y ~ poly(x, 2) + C(kind, contr.treatment('v'))", priors="flat"
    ).without_rows(),
    "classifier": lambda: br.certify_table(LONG.assign(x=LONG.x % 4), "kind").predictor,
}


@pytest.mark.parametrize("kind", OF_TABLES)
def test_stored_predictors_of_tables_predict_as_before(kind):
    loaded, expected = br.load(SAVED / f"{kind}_2.nc"), pd.read_csv(SAVED / f"{kind}_2.csv")
    new = LONG[:4].assign(x=LONG.x[:4] % 4)
    for fit in (loaded, OF_TABLES[kind]()):
        found = br.predict_table(fit, new).drop(columns="note")
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert (loaded.certificate is not None) == (kind == "classifier")


def test_what_a_certificate_must_know_survives(tmp_path):
    loss, path = br.losses.ClippedSquared(4.0), tmp_path / "fit.nc"
    br.save(br.BoundMinimizer([br.Prior(1.0), br.Prior(2.0)], loss).fit(X, Y), path)
    loaded = br.load(path)
    assert br.certify(loaded, X, Y, prior=loaded.prior, loss=loss).candidates == 2
    with pytest.raises(br.InputError, match="voids"):
        br.certify(loaded, X, Y, prior=loaded.as_prior(), loss=loss)


def test_bad_files(tmp_path):
    path = tmp_path / "fit.nc"
    good = (SAVED / "known_noise_1.nc").read_bytes()
    flipped = good.replace(Y.tobytes(), (Y + 1).tobytes())
    for content in (good[: len(good) // 2], b"", b"x,y\n1,2\n", flipped):
        path.write_bytes(content)
        with pytest.raises(br.InputError, match="cut short, damaged or not"):
            br.load(path)
    for attribute, value, message in (
        ("format_version", 99, "Upgrade"),
        ("bayesridge_posterior", json.dumps({"kind": "pickle"}), "damaged"),
    ):
        path.write_bytes(good)
        with h5py.File(path, "r+") as file:
            file.attrs[attribute] = value
        with pytest.raises(br.InputError, match=message):
            br.load(path)
    xr.Dataset({"x": ("i", [1.0])}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(br.InputError, match="not a posterior that bayesridge saved"):
        br.load(path)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_alone(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    (tmp_path / "fit.nc").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((br.InputError, KeyboardInterrupt)):
        br.save(KINDS["point"](), tmp_path / "fit.nc")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.slow
def test_every_damaged_byte_is_refused_before_hdf5_sees_it(tmp_path, monkeypatch):
    path = tmp_path / "fit.nc"
    br.save(KINDS["point"](), path)
    assert xr.load_dataset(path).attrs["format_version"] == 2
    good = path.read_bytes()
    monkeypatch.setattr(xr, "open_datatree", lambda *_, **__: pytest.fail("HDF5 was reached"))

    def damaged():
        for at in range(len(good)):
            yield good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :]
        for at in range(0, len(good), 512):
            yield (good[:at] + bytes(4096) + good[at + 4096 :])[: len(good)]
        yield from (good[:-1], good[:-64], good + b"\n")

    for content in filter(good.__ne__, damaged()):
        path.write_bytes(content)
        with pytest.raises(br.InputError, match="damaged"):
            br.load(path)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_through_a_link_keeps_the_link_and_the_mode(mode, tmp_path):
    path, link = tmp_path / "fit.nc", tmp_path / "link.nc"
    path.touch()
    path.chmod(mode)
    link.symlink_to(path)
    br.save(KINDS["point"](), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == mode
    assert_same(br.load(path), KINDS["point"]())


def test_places_that_cannot_be_written(tmp_path):
    (tmp_path / "kept").write_text("old")
    (tmp_path / "kept").chmod(0o444)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("absent/fit.nc")
    for name, message in [
        ("kept", "read-only"),
        ("loop", "Cannot write"),
        ("dangling", "does not exist"),
        ("x" * 300, "Cannot write"),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.save(KINDS["point"](), tmp_path / name)
    assert (tmp_path / "kept").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


def run_command(folder, *arguments, prelude="", **streams):
    script = f"from bayesridge.cli import main\n{prelude}\nmain()"
    command = [sys.executable, "-B", "-c", script, *arguments]
    return subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_message(tmp_path, rng):
    pd.DataFrame(rng.normal(size=(40, 2)), columns=["x", "y"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    br.save(br.fit_table(pd.read_csv(tmp_path / "t.csv"), "y").posterior, tmp_path / "fit.nc")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    fit = "fit", "t.csv", "--target", "y"
    runs = [run_command(tmp_path, *fit, "--out", "fit.nc", prelude=limit)]
    with Path("/dev/full").open("w") as full:
        for arguments in (("predict", "fit.nc", "t.csv"), fit, ("--version",)):
            runs.append(run_command(tmp_path, *arguments, stdout=full))
    for run in runs:
        assert run.returncode == 2
        assert run.stderr.splitlines()[-1].startswith("Error: Cannot write")
        assert run.stderr.count("Error") == 1
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
