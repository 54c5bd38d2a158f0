import gc
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

# The tests compile hundreds of small graphs, which take longer to optimise fully than to run.
# Numba keeps its default, since its cache would serve the slower code to other programs too.
os.environ.setdefault("PYTENSOR_FLAGS", "gcc__cxxflags=-O1 -g0,traceback__limit=0")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# This script needs samplers that are not dependencies.
collect_ignore = ["draws/outputs/make.py"]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip what compiles or is marked slow.")


def pytest_configure(config):
    if config.getoption("quick"):
        sys.meta_path.insert(0, SkipCompilers)


def pytest_collection_finish():
    # Compiling makes millions of objects, and each full collection would visit all the libraries'.
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_runtest_setup(item):
    if item.config.getoption("quick") and item.get_closest_marker("slow"):
        pytest.skip("slow")


class SkipCompilers:
    """Skips a test as it imports a compiler, so that no list of such tests can go stale."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in ("pymc", "pytensor", "nutpie"):
            pytest.skip("compiles", allow_module_level=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def reference():
    """The folder of public reference data. Once it is named, a missing file is a failure."""
    folder = os.environ.get("BAYESRIDGE_REFERENCE_DATA")
    if not folder:
        pytest.skip("set BAYESRIDGE_REFERENCE_DATA to the folder of reference data")
    return Path(folder)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command line in a scratch folder, and check its exit status."""
    from typer.testing import CliRunner

    from bayesridge.cli import app

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
