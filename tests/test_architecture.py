"""Folders meet through functions, not each other's attributes, and examples use public names."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import bayesridge as br
from bayesridge.learners.kinds import LEARNERS

ROOT = Path(__file__).parents[1]
TREES = {
    path.relative_to(ROOT / "bayesridge"): ast.parse(path.read_text(encoding="utf-8"))
    for path in (ROOT / "bayesridge").rglob("*.py")
}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def is_self(node):
    return ast.unparse(node) in ("self", "super()", "cls")


def defined_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            if isinstance(node, ast.Name):
                yield node.id
            elif isinstance(node, ast.Attribute) and is_self(node.value):
                yield node.attr


def test_no_folder_uses_an_attribute_of_another():
    own = defaultdict(set)
    for path, tree in TREES.items():
        own[path.parts[0]] |= set(defined_in(tree))
    ours, found = set().union(*own.values()), set()
    for path, tree in TREES.items():
        foreign = ours - own[path.parts[0]]
        for node in ast.walk(tree):
            names = []
            if isinstance(node, ast.Attribute):
                names = [node.attr]
            elif isinstance(node, ast.ImportFrom):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("attr"):
                names = [part.value for part in node.args[1:2] if isinstance(part, ast.Constant)]
            found |= {
                (path.as_posix(), name) for name in names if is_private(name) and name in foreign
            }
    assert found == {("mcmc/textbook.py", "_pymc_terms")}


def test_studies_name_no_learner_class():
    classes = {kind.__name__ for kind in LEARNERS.values()} | {"NUTS"}
    for path, tree in TREES.items():
        if path.parts[0] == "study":
            assert not classes & {n.id for n in ast.walk(tree) if isinstance(n, ast.Name)}, path


def test_examples_use_public_names_only():
    for path in [*(ROOT / "examples").glob("*.py"), *(ROOT / "models").glob("*.py")]:
        text = path.read_text(encoding="utf-8")
        assert not re.search(r"(from|import) bayesridge\.|\w\._[a-z]", text), path
        assert set(re.findall(r"\bbr\.(\w+)", text)) <= set(br.__all__), path
