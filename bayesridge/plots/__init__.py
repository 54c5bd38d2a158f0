"""Figures. Each draws on an optional Axes and returns it, or on a Figure if it has panels."""

from bayesridge.plots.boundaries import decision_boundaries
from bayesridge.plots.certificates import bounds
from bayesridge.plots.checks import calibration_curve, loo_pit, residuals
from bayesridge.plots.posteriors import coefficients, predicted_against_observed, predictive_band
from bayesridge.plots.priors import sensitivity
from bayesridge.plots.ridge import criteria, ellipse
from bayesridge.plots.studies import study
from bayesridge.plots.style import styles
from bayesridge.plots.sweeps import curves, heat_map
from bayesridge.plots.verdicts import distribution_gaps

__all__ = [
    "bounds",
    "calibration_curve",
    "coefficients",
    "criteria",
    "curves",
    "decision_boundaries",
    "distribution_gaps",
    "ellipse",
    "heat_map",
    "loo_pit",
    "predicted_against_observed",
    "predictive_band",
    "residuals",
    "sensitivity",
    "study",
    "styles",
]
