"""Plant one wrong sign or constant at a time in a copy of the source; a test must fail."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The tests to run, and in each file the right text and the wrong one.
MUTATIONS = {
    "tests/learners": [
        ("learners/exact/known_noise.py", "+ volume + misfit", "- volume + misfit"),
        ("learners/exact/unknown_noise.py", "constant - volume / 2", "constant - volume"),
        ("learners/exact/unknown_noise.py", "- self._tempering / 2 * (", "- self._tempering * ("),
        ("learners/exact/conjugate.py", "(1 - gap) / gap / self._tempering", "(1 - gap) / gap"),
        ("learners/path.py", "optimism = 2 *", "optimism = 1 *"),
        ("learners/exact/empirical_bayes.py", "rows.count - model.intercept", "rows.count"),
        ("_linalg/ridge_system.py", "= -vecmat(form.x_centre", "= vecmat(form.x_centre"),
        ("_linalg/k_fold.py", "rest = 1 - ", "rest = 1 + "),
        ("_linalg/direct.py", "] += penalty", "] += 2 * penalty"),
    ],
    "tests/theory": [
        ("truth/gaussian_kl.py", "value += np.log", "value -= np.log"),
        ("theory/sampling_law.py", "law.gains - self._shrinkage", "law.gains + self._shrinkage"),
        ("theory/singularity.py", "np.abs(rows - columns) - 1", "np.abs(rows - columns)"),
        ("theory/bayes_risk.py", "[..., 0] / 2)", "[..., 0])"),
    ],
    "tests/losses": [
        ("losses/regression.py", "(mean - edge) * normal", "(mean + edge) * normal"),
        ("losses/classification.py", "(margin <= 0)", "(margin < 0)"),
        ("posterior/likelihoods/student.py", "(dof + 1) / 2", "dof / 2"),
    ],
    "tests/evaluate": [
        ("posterior/likelihoods/gaussian.py", "spread / 2 +", "spread +"),
        ("posterior/likelihoods/poisson.py", "(y - 2 * self.mean", "(y - self.mean"),
        ("evaluate/estimate.py", "ddof=1", "ddof=0"),
    ],
    "tests/bounds": [
        ("bounds/pac_bayes.py", "q + np.sqrt(budget / 2))", "q + np.sqrt(budget / 4))"),
        ("bounds/pac_bayes.py", "betainccinv(wrong + 1", "betainccinv(wrong + 2"),
        ("bounds/guarantee.py", "np.minimum(2 * self.bound", "np.minimum(1.5 * self.bound"),
    ],
    "tests/verify": [
        ("verify/judge.py", "2 * self.tests * float", "self.tests * float"),
        ("verify/chains.py", " / self._repeats(series)", ""),
        ("verify/power.py", "threshold + ndtri(POWER)", "threshold - ndtri(POWER)"),
        ("verify/folds.py", "tested=parts[fold - 1]", "tested=parts[fold]"),
        ("verify/density/moves.py", "- walkers.values + correction", "- walkers.values"),
    ],
    "tests/learners/test_safe_bayes.py": [
        ("learners/exact/unknown_noise.py", "errors**2 / (1 + lev", "errors**2 / (2 + lev")
    ],
    "tests/study/test_results.py": [("study/results.py", "(count - 1)", "(count + 1)")],
    "tests/inference/test_pymc_models.py": [
        ("inference/whitening.py", "power - p", "power + p"),
        ("inference/precompiled.py", "slope + residual * offset", "slope - residual * offset"),
    ],
}


def survives(copy: Path, tests: str, file: str, right: str, wrong: str) -> bool:
    path = copy / "bayesridge" / file
    source = path.read_text(encoding="utf-8")
    if right not in source:
        sys.exit(f"{file} no longer holds {right!r}. Update this list.")
    path.write_text(source.replace(right, wrong, 1), encoding="utf-8")
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pytest", "-xq", tests]
    status = subprocess.run(command, cwd=copy, env=environment, capture_output=True).returncode
    path.write_text(source, encoding="utf-8")
    if status not in (0, 1):
        sys.exit(f"pytest could not run {tests} (status {status}).")
    print("SURVIVED" if status == 0 else "caught  ", file, wrong, flush=True)
    return status == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "copy"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        results = [survives(copy, tests, *m) for tests, some in MUTATIONS.items() for m in some]
    sys.exit(any(results))
