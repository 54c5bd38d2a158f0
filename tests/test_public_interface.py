"""A snapshot of the interface, so that every change to it shows in a diff.

After a change, record it with ``python tests/test_public_interface.py``. If a line goes that the
manual shows, CHANGELOG.md needs its upgrade step.
"""

import dataclasses
import dis
import inspect
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import bayesridge as br
from bayesridge.cli import app

RECORD = Path(__file__).with_name("public_interface.txt")
# Types that users receive without naming them, by a module that defines each.
RESULTS = {
    "bounds.bound": ["ExpectedBound"],
    "bounds.guarantee": ["HeldOutCertificate", "PacBayesCertificate"],
    "evaluate.bias_variance": ["BiasVariance"],
    "verify.diagnosis": ["Diagnosis"],
    "verify.agreement": ["Agreement"],
    "verify.calibration": ["Calibration"],
    "evaluate.kl_risk": ["KLRisk"],
    "evaluate.sensitivity": ["Sensitivity"],
    "learners.gaussian_process": ["GaussianProcessPosterior"],
    "learners.exact.hierarchical": ["HierarchicalPosterior"],
    "learners.exact.known_noise": ["KnownNoisePosterior"],
    "learners.path": ["RidgePath"],
    "learners.exact.sparse": ["SparsePosterior"],
    "learners.exact.unknown_noise": ["UnknownNoisePosterior"],
    "posterior.coefficients": ["GaussianPosterior"],
    "posterior.point": ["PointEstimate"],
    "draws.linear": ["LinearDraws"],
    "posterior.contrast": ["Contrast"],
    "theory.ridge_law": ["ErrorSplit", "RidgeLaw"],
    "theory.bayes_risk": ["BayesRisk"],
    "theory.singularity": ["ExcessRisk"],
    "posterior.classifier": ["LogLinearClassifier"],
    "truth.of_model": ["ModelTruth"],
    "inference.exact.fit": ["ExactFit"],
    "evaluate.model_fit": ["ModelFit"],
    "reports.check": ["Check"],
    "reports.certificate": ["TableCertificate"],
    "reports.comparison": ["Comparison"],
    "reports.scores": ["Scores"],
    "reports.fit": ["TableFit"],
}
RECEIVED_ONLY = ("Bound", "CoefficientPosterior", "Draws", "Estimate", "Learner", "Posterior")
RECEIVED_ONLY += ("Model",)


def arguments(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, p in enumerate(parameters):
        place = "keyword" if p.kind is p.KEYWORD_ONLY else position
        default = "" if p.default is p.empty else f"={getattr(p.default, '__name__', p.default)!r}"
        yield f"{name}({place}: {p.name}{default})"


def members(name, cls):
    fields = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    own = [base for base in cls.__mro__ if base.__module__.startswith("bayesridge")]
    for base in own:
        fields += [*vars(base), *inspect.get_annotations(base)]
        if inspect.isfunction(init := vars(base).get("__init__")):
            fields += [op.argval for op in dis.get_instructions(init) if op.opname == "STORE_ATTR"]
    for member in set(fields):
        if not member.startswith("_") and not member.endswith("_request"):
            yield f"{name}.{member}"
            if inspect.isroutine(value := getattr(cls, member, None)) and callable(value):
                yield from arguments(f"{name}.{member}", value)


def interface(module=br, prefix=""):
    for name in module.__all__:
        value = getattr(module, name)
        yield prefix + name
        if inspect.ismodule(value):
            yield from interface(value, f"{name}.")
        elif not (inspect.isclass(value) and issubclass(value, Exception)):
            if name not in RECEIVED_ONLY:
                yield from arguments(prefix + name, value)
            if inspect.isclass(value) and module is not br.likelihoods:  # passed, never called
                yield from members(prefix + name, value)


def current():
    lines = set(interface())
    for module, names in RESULTS.items():
        for name in names:
            lines |= set(members(name, getattr(sys.modules[f"bayesridge.{module}"], name)))
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            flags = [option.opts[0], *option.secondary_opts]
            lines |= {f"bayesridge {name} {flag} = {option.default!r}" for flag in flags}
    return lines


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


def test_the_interface_is_as_recorded():
    found = current()
    assert sorted(recorded() - found) == [], "these have gone"
    assert sorted(found - recorded()) == [], "record these additions"


@pytest.mark.slow
def test_every_name_loads_first():
    script = """
import sys, bayesridge
for name in bayesridge.__all__:
    if name in ("designs", "kernels", "learning_theory", "likelihoods", "losses", "pac_bayes"):
        for module in [key for key in sys.modules if key.startswith("bayesridge")]:
            del sys.modules[module]
    getattr(__import__("bayesridge"), name)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(current())), encoding="utf-8")
