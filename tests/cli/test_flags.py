"""The library names Python arguments, and each command shows those that it has as options."""

import ast
import re
from pathlib import Path

import pytest

import bayesridge as br
from bayesridge.cli.flags import with_flags


def test_no_library_text_names_an_option():
    package = Path(br.__file__).parent
    for path in set(package.rglob("*.py")) - set(package.glob("cli/*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                assert not re.search(r"(?<![-`\w])--[a-z]", node.value), (path, node.value)


@pytest.mark.parametrize(
    ("python", "command"),
    [
        ("Set `missing_category=True`.", "Set --missing-category."),
        ('set `priors="shrink"`', "set --prior shrink"),
        ("set `missing=[-999]`", "set --missing=-999"),
        ("Error: missing must be text", "Error: --missing must be text"),
        ("`sheet=` is no option here", "`sheet=` is no option here"),
        ("the feature missing=yes", "the feature missing=yes"),
    ],
)
def test_arguments_become_options(python, command):
    assert with_flags(python, {"missing_category", "prior", "missing"}) == command


def test_one_doubt_is_worded_for_python_for_a_command_and_for_a_study_file(cli):
    Path("t.csv").write_text("x;y\n1.234;1\n")
    with pytest.raises(br.InputError, match="Set `decimal=` to"):
        br.read_table("t.csv")
    assert "Set --decimal to" in cli("fit", "t.csv", "--target", "y", status=2).stderr
    Path("s.toml").write_text(
        'sizes = [5]\nmetrics = ["bayes_test"]\nlearners.r = { kind = "ridge", penalty = 1.0 }\n'
        'truths.t = { kind = "table", file = "t.csv", target = "y" }\n'
    )
    assert "Set `decimal=` to" in cli("study", "s.toml", "--out", "out", status=2).stderr
