"""The name of each learner in a study file. One line here registers a new one."""

from collections.abc import Callable
from typing import Any, TypeAlias

from bayesridge.learners.classifiers import LDA, QDA, LogisticRegression, RidgeClassifier
from bayesridge.learners.exact.empirical_bayes import EmpiricalBayes
from bayesridge.learners.exact.hierarchical import HierarchicalModel
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.exact.sparse import SparseModel
from bayesridge.learners.exact.unknown_noise import UnknownNoiseModel
from bayesridge.learners.gaussian_process import GaussianProcess
from bayesridge.learners.glm import GLM
from bayesridge.learners.ridge import Ridge
from bayesridge.learners.safe_bayes import SafeBayes
from bayesridge.learners.sklearn_adapter import named_estimator
from bayesridge.learners.tuned_ridge import TunedRidge

Kinds: TypeAlias = dict[str, Callable[..., Any]]

MODELS: Kinds = {
    "known_noise": KnownNoiseModel,
    "unknown_noise": UnknownNoiseModel,
    "empirical_bayes": EmpiricalBayes,
    "hierarchical": HierarchicalModel,
    "sparse": SparseModel,
    "glm": GLM,
}
LEARNERS: Kinds = MODELS | {
    "ridge": Ridge,
    "tuned_ridge": TunedRidge,
    "safe_bayes": SafeBayes,
    "gaussian_process": GaussianProcess,
    "ridge_classifier": RidgeClassifier,
    "logistic_regression": LogisticRegression,
    "lda": LDA,
    "qda": QDA,
    "sklearn": named_estimator,
}
