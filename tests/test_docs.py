"""The manual's code runs and gives the output and figures shown, and what it links to exists.

A `text` block is exactly what the code before it prints. A `console` block is sampled output, or
some of its lines, whose numbers differ between machines and PyMC generations. A `shell` block is
not run. `make gallery` writes the `text` blocks and figures again, and fills an empty `console`.
"""

import operator
import os
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bayesridge as br

matplotlib.use("Agg")
ROOT = Path(__file__).parents[1]
FIGURES = ROOT / "docs" / "figures"
PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "examples/README.md")]
PAGES += sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
REFRESH = "REFRESH_MANUAL" in os.environ
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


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


def run_commands(code, cli):
    printed = ""
    for line in code.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "bayesridge":
            result = cli(*arguments, *["--replicates=2"] * (arguments == ["compare"]))
            assert "warning:" not in result.stderr.lower()
            printed += result.stdout
    return printed


def wrapped(text):
    fill = textwrap.TextWrapper(width=100, break_on_hyphens=False).fill
    return "".join(fill(line.rstrip()) + "\n" for line in text.splitlines())


def without_numbers(text):
    return " ".join(re.sub(r"[-+]?\d[\d.,]*(e[-+]\d+)?", "0", text).split())


def ink(path):
    # So coarse that fonts and the noise of sampling do not count.
    return np.ravel(Image.open(path).convert("L").resize((24, 16), Image.Resampling.BOX))


@pytest.mark.slow
@every_page
def test_the_code_gives_the_output_and_the_figures_that_are_shown(page, cli, capsys):
    from matplotlib import pyplot

    write_the_files_that_the_pages_name()
    text = page.read_text(encoding="utf-8")
    namespace, printed, current = {"__name__": "page"}, "", []
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, namespace)
            printed = wrapped(capsys.readouterr().out)
        elif language == "sh":
            printed = run_commands(code, cli)
        elif language == "text" or (language == "console" and not code):
            code = printed
        elif language == "console":
            for line in code.splitlines():
                assert without_numbers(line) in without_numbers(printed)
        else:
            assert language in ("shell", "toml", ""), "a block of this kind would go unchecked"
        current.append(f"```{language}\n{code}```")
    pyplot.close("all")

    refreshed = BLOCK.sub(lambda _: current.pop(0), text)
    linked = [page.parent / target for target in re.findall(r"!\[.*?\]\((.*?)\)", text)]
    figures = [path.name for path in linked if path.parent == FIGURES]
    if REFRESH:
        page.write_text(refreshed, encoding="utf-8")
        for name in figures:
            shutil.copy(name, FIGURES)
    assert page.read_text(encoding="utf-8") == refreshed
    for name in figures:
        assert np.corrcoef(ink(name), ink(FIGURES / name))[0, 1] > 0.8, name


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
