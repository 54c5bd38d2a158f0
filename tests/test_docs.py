"""The code in the README and the manual runs, and what they link to and name exists."""

import operator
import re
import shlex
import shutil
import warnings
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

import bayesridge as br

matplotlib.use("Agg")
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "examples/README.md")]
PAGES += sorted((ROOT / "docs").glob("*.md"))
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def write_the_files_that_the_pages_name():
    X, y = br.Truth([1.0, -2.0, 0.5], 0.5).simulate(40, rng=0)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    table.assign(y=y).to_csv("data.csv", index=False)
    table.assign(price=y).to_csv("houses.csv", index=False)
    table.assign(diagnosis=y > 0).to_csv("patients.csv", index=False)
    table.to_csv("new_houses.csv", index=False)
    study = next(
        code for language, code in blocks(ROOT / "docs" / "studies.md") if language == "toml"
    )
    Path("wrong_prior.toml").write_text(study, encoding="utf-8")
    shutil.copy(ROOT / "models" / "known_noise.py", "model.py")
    exact = br.KnownNoiseModel(br.Prior(1.0), 0.5).fit(X, y)
    draws = exact.to_draws(rng=0).idata["posterior"]["w"].drop_vars("coef")
    draws.to_dataset(name="beta").to_netcdf("trace.nc", group="posterior", engine="h5netcdf")


@pytest.mark.slow
@every_page
def test_the_code_runs(page, cli, capsys):
    from matplotlib import pyplot

    write_the_files_that_the_pages_name()
    namespace, printed = {"__name__": "page"}, None
    for language, code in blocks(page):
        if language == "python":
            with warnings.catch_warnings(action="ignore", category=br.BayesRidgeWarning):
                exec(code, namespace)
            printed = capsys.readouterr().out
        elif language == "text":
            assert code == printed
        elif language == "toml":
            Path("block.toml").write_text(code, encoding="utf-8")
            with warnings.catch_warnings(action="ignore", category=br.BayesRidgeWarning):
                br.run_study(**br.read_study("block.toml") | {"replicates": 2})
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                # .ci/run covers make and pip, and tests/study starts a cluster of its own.
                if program == "bayesridge" and "--scheduler" not in arguments:
                    cli(*arguments, *["--replicates=2"] * (arguments == ["compare"]))
        else:
            assert language == "console", "output that depends on the PyMC generation"
    pyplot.close("all")


@every_page
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\(([^)#:]+)#?([^):]*)\)", page.read_text(encoding="utf-8")
    ):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.M
            )
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_theory_page_names_real_functions_and_examples():
    text = (ROOT / "docs" / "theory.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| (`[^|]*`) \| `(\w+)` \|$", text, re.M)
    assert len(rows) > 25
    for functions, example in rows:
        assert all(operator.attrgetter(name)(br) for name in re.findall(r"`(.*?)`", functions))
        assert (ROOT / "examples" / f"{example}.py").exists()


def test_the_gallery_is_complete():
    shown = re.findall(r"figures/(\w+)\.png", (ROOT / "examples" / "README.md").read_text("utf-8"))
    assert sorted(shown) == sorted(path.stem for path in (ROOT / "examples").glob("*.py"))


def test_the_api_reference_has_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert set(br.__all__) <= set(re.findall(r"^::: .*\.(\w+)$", text, re.M))
