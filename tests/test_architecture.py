"""Studies know no learner by name, and examples use public names."""

import ast
import re
from pathlib import Path

import bayesridge as br
from bayesridge.learners.kinds import LEARNERS

ROOT = Path(__file__).parents[1]
TREES = {
    path.relative_to(ROOT / "bayesridge"): ast.parse(path.read_text(encoding="utf-8"))
    for path in (ROOT / "bayesridge").rglob("*.py")
}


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
