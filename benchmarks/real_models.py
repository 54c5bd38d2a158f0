"""Posteriors of posteriordb (Magnusson et al. 2025), written in PyMC.

Each model takes the posterior's data, as posteriordb stores them in JSON.
"""

import json
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt


def data_of(folder, name):
    text = (Path(folder) / "real-models" / f"{name}.json").read_text()
    return {key: np.array(values) for key, values in json.loads(text).items()}


def model_of(folder, name):
    return globals()[name](data_of(folder, name))


def stan_draws(folder, name):
    with np.load(Path(folder) / "real-models" / f"{name}.npz") as stored:
        return dict(stored)


def eight_schools(data, centred=False):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, shape=8)
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("eta", shape=8))
        pm.Normal("y", theta, data["sigma"], observed=data["y"])
    return model


def _flat_regression(y, columns, noise=pm.HalfFlat):
    X = np.column_stack([np.ones(len(y)), *columns])
    with pm.Model() as model:
        beta = pm.Flat("beta", shape=X.shape[1])
        pm.Normal("y", X @ beta, noise("sigma"), observed=y)
    return model


def kidiq(data):
    school, iq = data["mom_hs"], data["mom_iq"]
    columns = [school, iq, school * iq]
    return _flat_regression(data["kid_score"], columns, lambda name: pm.HalfCauchy(name, 2.5))


def mesquite(data):
    names = ["diam1", "diam2", "canopy_height", "total_height", "density", "group"]
    return _flat_regression(data["weight"], [data[name] for name in names])


def nes2000(data):
    ages = [data["age_discrete"] == age for age in (2, 3, 4)]
    rest = [data[name] for name in ("educ1", "gender", "income")]
    return _flat_regression(data["partyid7"], [data["real_ideo"], data["race_adj"], *ages, *rest])


def sblrc(data):
    with pm.Model() as model:
        beta = pm.Normal("beta", 0, 10, shape=data["X"].shape[1])
        pm.Normal("y", data["X"] @ beta, pm.HalfNormal("sigma", 10), observed=data["y"])
    return model


def gp_pois_regr(data):
    x = data["x"].astype(float)
    with pm.Model() as model:
        rho, alpha = pm.Gamma("rho", 25, 4), pm.HalfNormal("alpha", 2)
        kernel = alpha**2 * pt.exp(-((x[:, None] - x) ** 2) / (2 * rho**2))
        root = pt.linalg.cholesky(kernel + 1e-10 * np.eye(len(x)))
        f = pm.Deterministic("f", root @ pm.Normal("white", shape=len(x)))
        pm.Poisson("k", pt.exp(f), observed=data["k"])
    return model


def low_dim_gauss_mix(data):
    with pm.Model() as model:
        ordered = pm.distributions.transforms.ordered
        mu = pm.Normal("mu", 0, 2, shape=2, transform=ordered, initval=[-1.0, 1.0])
        sigma, theta = pm.HalfNormal("sigma", 2, shape=2), pm.Beta("theta", 5, 5)
        pm.NormalMixture("y", pt.stack([theta, 1 - theta]), mu, sigma, observed=data["y"])
    return model


def arma(data):
    y = data["y"]
    with pm.Model() as model:
        mu, phi = pm.Normal("mu", 0, 10), pm.Normal("phi", 0, 2)
        theta, sigma = pm.Normal("theta", 0, 2), pm.HalfCauchy("sigma", 2.5)
        surprises = y - mu - phi * pt.concatenate([mu[None], y[:-1]])
        errors, _ = pytensor.scan(
            lambda surprise, last, theta: surprise - theta * last,
            sequences=surprises,
            outputs_info=pt.zeros(()),
            non_sequences=theta,
        )
        pm.Potential("y", pm.logp(pm.Normal.dist(0, sigma), errors).sum())
    return model


def radon_all(data):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 10), pm.HalfNormal("tau", 1)
        a = pm.Normal("a", mu, tau, shape=int(data["J"]))
        mean = a[data["county_idx"] - 1] + pm.Normal("b", 0, 10) * data["floor_measure"]
        pm.Normal("y", mean, pm.HalfNormal("sigma", 1), observed=data["log_radon"])
    return model
