"""Write a small real output of Bambi, emcee and NumPyro, for y ~ Normal(1 + 2 a - b, 0.5).

The priors are Normal(0, 1) and the noise sd is known, so the posterior has a closed form. Run it in
this folder, with those three libraries installed.
"""

import bambi
import emcee
import jax
import numpy as np
import numpyro
import pandas as pd
from numpyro.distributions import Normal
from numpyro.infer import MCMC, NUTS

rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"]).round(3)
table["y"] = (1 + 2 * table.a - table.b + rng.normal(0, 0.5, 30)).round(3)
table.to_csv("rows.csv", index=False)
X, y = np.c_[np.ones(30), table[["a", "b"]]], table.y.to_numpy()

priors = {name: bambi.Prior("Normal", mu=0, sigma=1) for name in ("Intercept", "a", "b")}
model = bambi.Model("y ~ b + a", table, priors=priors | {"sigma": 0.5}, center_predictors=False)
model.fit(400, chains=2, cores=1, random_seed=0).to_netcdf("bambi.nc", engine="h5netcdf")

walkers = emcee.EnsembleSampler(8, 3, lambda w: -2 * np.sum((y - X @ w) ** 2) - w @ w / 2)
walkers.random_state = np.random.RandomState(0).get_state()
walkers.run_mcmc(rng.normal(size=(8, 3)), 6000)
np.save("emcee.npy", walkers.get_chain(discard=1000, thin=50).astype("float32"))


def regression():
    intercept = numpyro.sample("intercept", Normal(0, 1))
    w = numpyro.sample("w", Normal(0, 1).expand([2]))
    numpyro.sample("y", Normal(intercept + X[:, 1:] @ w, 0.5), obs=y)


run = MCMC(NUTS(regression), num_warmup=500, num_samples=400, num_chains=2)
run.run(jax.random.PRNGKey(0))
np.savez("numpyro.npz", **run.get_samples(group_by_chain=True))
