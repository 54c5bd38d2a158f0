"""Recognising the description of a study in a folder of format 1 or 2."""

from typing import Any

# Those formats named a thing by its Python name, where format 3 stores its kind.
_KINDS = {
    "ADVI": "advi",
    "Absolute": "absolute",
    "Bernoulli": "bernoulli",
    "ClippedSquared": "clipped_squared",
    "EmpiricalBayes": "empirical_bayes",
    "Fixed": "fixed",
    "Funnel": "funnel",
    "GLM": "glm",
    "Gaussian": "gaussian",
    "GaussianClasses": "two_classes",
    "GaussianProcess": "gaussian_process",
    "HeavyTailedCoefficients": "heavy_tailed",
    "HierarchicalModel": "hierarchical",
    "Hyperprior": "hyperprior",
    "KnownNoiseModel": "known_noise",
    "LDA": "lda",
    "LaplaceApproximation": "laplace",
    "Log": "log",
    "Logistic": "logistic",
    "LogisticRegression": "logistic_regression",
    "Matern": "matern",
    "NUTS": "nuts",
    "Plan": "plan",
    "Poisson": "poisson",
    "Polynomial": "polynomial",
    "Power": "power",
    "Prior": "gaussian",
    "QDA": "qda",
    "RBF": "rbf",
    "Resampled": "resampled",
    "Ridge": "ridge",
    "RidgeClassifier": "ridge_classifier",
    "SMC": "smc",
    "SafeBayes": "safe_bayes",
    "Sine": "sine",
    "SparseCoefficients": "sparse",
    "SparseModel": "sparse",
    "Squared": "squared",
    "StudentT": "student_t",
    "Truth": "linear",
    "TunedRidge": "tuned_ridge",
    "UnknownNoiseModel": "unknown_noise",
    "ZeroOne": "zero_one",
    "_Function": "function",
    "_HalfAtOrigin": "half_at_origin",
    "_noise_off_the_origin": "noise_off_the_origin",
}


def matches_older(stored: Any, described: Any) -> bool:
    """Return whether part of an older folder's description stands for the same as today's."""
    if isinstance(stored, dict) and stored.keys() == {"code", "uses"}:
        # A user's function was stored without its name, so only a replay can tell it.
        return isinstance(described, str)
    if isinstance(stored, dict) and isinstance(described, dict):
        stored = _with_likelihood(stored)
        same_keys = stored.keys() == described.keys()
        return same_keys and all(matches_older(stored[key], described[key]) for key in stored)
    if isinstance(stored, list) and isinstance(described, list):
        return len(stored) == len(described) and all(map(matches_older, stored, described))
    if isinstance(stored, str) and stored in _KINDS:
        # Other libraries have classes of the same names, which have no kind.
        return described in (_KINDS[stored], stored)
    return bool(stored == described)


def _with_likelihood(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a truth's settings with its Student-t noise as a likelihood."""
    if settings.get("type") != "Truth" or "noise_dof" not in settings:
        return settings
    others = {name: value for name, value in settings.items() if name != "noise_dof"}
    return others | {"likelihood": {"type": "StudentT", "dof": settings["noise_dof"]}}
