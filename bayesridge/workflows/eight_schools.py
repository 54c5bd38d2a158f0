"""Eight schools: a hierarchical posterior that is exact here, and hard for a sampler."""

import numpy as np
import pandas as pd
from scipy import stats

from bayesridge.learners.exact.hierarchical import HierarchicalModel
from bayesridge.posterior.prior import Prior

# Rubin (1981), "Estimation in parallel randomized experiments".
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
WEIGHTS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18]) ** -2
DESIGN = pd.DataFrame(
    np.column_stack([np.ones(8), np.eye(8)]), columns=["mean", *(f"school {k}" for k in "ABCDEFGH")]
)
MODEL = HierarchicalModel(Prior([5] + [1] * 8), stats.halfcauchy(scale=5), 1.0, range(1, 9))
