import json

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesridge as br

SPEC = """
sizes = [10]
replicates = 5
seed = 3
metrics = ["bayes_test"]
loss = "absolute"
[truths."=1+1 $\\\\frac$"]
coef = [1.0, 2.0]
noise_sd = 0.5
nonlinear = {kind = "power", exponent = 2}
design = {correlation = 0.5}
[learners."[/bold]"]
kind = "ridge"
penalty = 1.0
[learners.lasso]
kind = "sklearn"
estimator = "Lasso"
params = {alpha = 0.1}
"""


@pytest.mark.slow
def test_a_file_gives_the_numbers_of_the_python_call(cli, tmp_path):
    (tmp_path / "study.toml").write_text(SPEC)
    assert "[/bold]" in cli("study", "study.toml", "--out", "out").stdout
    summary = json.loads(cli("study", "study.toml", "--out", "out", "--json").stdout)["summary"]
    design = br.designs.Gaussian(correlation=0.5)
    truths = {"t": br.Truth([1, 2], 0.5, nonlinear=lambda X: X[..., 0] ** 2, design=design)}
    settings = {"replicates": 5, "rng": 3, "loss": br.losses.Absolute()}
    expected = br.run_study(truths, {"r": br.Ridge(1.0)}, [10], ["bayes_test"], **settings)
    assert_allclose(summary[0]["mean"], expected["mean"])
    assert pd.read_csv(tmp_path / "out" / "summary.csv")["truth"][0].startswith("'=1+1")
    assert (tmp_path / "out" / "bayes_test.png").exists()


def test_a_design_is_read_from_beside_the_study_file(tmp_path):
    (tmp_path / "x.csv").write_text("a,b\n1,2\n3,5\n")
    design = '{kind = "file", file = "x.csv"}'
    (tmp_path / "study.toml").write_text(SPEC.replace("{correlation = 0.5}", design))
    (truth,) = br.read_study(tmp_path / "study.toml")["truths"].values()
    assert truth.inputs(2).tolist() == [[1, 2], [3, 5]]


def test_a_learner_with_missing_results_is_not_called_the_best(cli, tmp_path):
    (tmp_path / "study.toml").write_text(
        """
        sizes = [3]
        replicates = 20
        metrics = ["bayes_test"]
        truths.t = {kind = "two_classes", means = [[-5], [5]]}
        learners.partial = {kind = "sklearn", estimator = "NearestCentroid"}
        learners.whole = {kind = "ridge", penalty = 1.0}
        """
    )
    result = cli("study", "study.toml", "--out", "out")
    assert "partial: Some results are missing" in result.stderr
    assert "partial has the least" not in result.stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicate", "Unknown field 'replicate'. Did you mean 'replicates'?"),
        ('"ridge"', '"rigde"', "learners.[/bold]: Unknown kind 'rigde'. Did you mean 'ridge'?"),
        ("penalty = 1.0", "", "These fields are missing: penalty"),
        ("penalty = 1.0", 'penalty = "one"', "penalty must be a single number"),
        ("penalty = 1.0", 'penalty = 1\nintercept = "no"', "intercept: Expected true or false"),
        ("[1.0, 2.0]", "[1.0, true]", "coef: This is not a switch"),
        ("[1.0, 2.0]", "{sd = [[1, 0.5], [0.5, 1]]}", "a matrix belongs in Prior.from_cov"),
        ("penalty = 1.0", "penalty = {value = 1}", "penalty must be a single number"),
        ("{correlation = 0.5}", '{kind = "file", file = "x.csv"}', "x.csv: There is no such file"),
        ("correlation = 0.5", "correlation = 2", ".design: correlation must lie between"),
        ("exponent = 2", "exponent = 2, column = 7", "column is 7"),
        ('"Lasso"', '"os.system"', "Unknown estimator"),
        ("alpha = 0.1", "alpha = -1", "learners.lasso: The 'alpha' parameter"),
        ("alpha = 0.1", "alpah = 1", "Did you mean 'alpha'"),
        ("noise_sd = 0.5", 'noise_sd = "1.0"', "noise_sd: This must be a number"),
        ("penalty = 1.0", 'penalty = 1\nnoise_sd = "1.0"', "noise_sd: This must be a number"),
        ("[1.0, 2.0]", '"1.0"', "coef: This must be a number"),
        ("sizes = [10]", "sizes = [10", "not valid TOML"),
        ("seed = 3", "format_version = 2", "Upgrade"),
    ],
)
def test_a_mistake_is_reported_by_field(old, new, message, cli, tmp_path):
    (tmp_path / "study.toml").write_text(SPEC.replace(old, new))
    assert message in cli("study", "study.toml", "--out", "out", status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.fixture
def with_design(tmp_path):
    (tmp_path / "x.csv").write_text("a,b\n" + "".join(f"{i},{i * i % 7}\n" for i in range(10)))
    design = '{kind = "file", file = "x.csv"}'
    (tmp_path / "study.toml").write_text(SPEC.replace("{correlation = 0.5}", design))
    return "study", "study.toml", "--out", "out"


@pytest.mark.slow
def test_a_report_replaces_no_file_of_the_study(with_design, cli, tmp_path):
    (tmp_path / "hard").hardlink_to(tmp_path / "x.csv")
    (tmp_path / "soft").symlink_to("out")
    own = ["results.nc", "summary.csv", "study.json", "bayes_test.png", "chunks", ".lock"]
    reports = ["x.csv", "hard", "study.toml", "out", "out/chunks/0-0-0-5.npz", "out/chunks/9.npz"]
    reports += [f"{folder}/{name}" for folder in ("out", "soft") for name in own]
    for _ in ("new", "finished"):
        before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
        for report in reports:
            cli(*with_design, "--report", report, status=2)
        assert before == {p: p.is_file() and p.read_bytes() for p in tmp_path.rglob("*")}
        cli(*with_design, "--report", "out/page.html")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["results.nc", "summary.csv", "bayes_test.png"])
def test_the_studys_own_files_replace_no_input_or_protected_file(name, with_design, cli, tmp_path):
    cli(*with_design)
    (tmp_path / "out" / name).chmod(0o444)
    assert "read-only" in cli(*with_design, status=2).stderr
    (tmp_path / "out" / name).unlink()
    (tmp_path / "out" / name).symlink_to(tmp_path / "x.csv")
    assert "would replace" in cli(*with_design, status=2).stderr


def test_more_replicates_redraw_the_figures_of_every_format(cli, tmp_path):
    (tmp_path / "study.toml").write_text(SPEC)
    cli("study", "study.toml", "--out", "out", "--figures", "svg")
    (old := tmp_path / "out" / "bayes_test.svg").write_text("the figure of five replicates")
    (tmp_path / "study.toml").write_text(SPEC.replace("replicates = 5", "replicates = 8"))
    cli("study", "study.toml", "--out", "out")
    assert "<svg" in old.read_text()
    assert {path.suffix for path in old.parent.glob("bayes_test.*")} == {".png", ".svg"}
