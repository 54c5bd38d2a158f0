"""Default fits by Bambi and NumPyro, judged against their own model and one with another prior.

The exit status is 1 unless the first verdict is "agree" and the second "disagree".

    python benchmarks/other_libraries.py
"""

import sys

import numpy as np
import pandas as pd
from harness import heading, row

import bayesridge as br

FORMULAS = {
    "Gaussian": ("y ~ x + kind", "gaussian"),
    "Bernoulli": ("yes ~ x + kind", "bernoulli"),
    "Negative binomial": ("count ~ x", "negativebinomial"),
    "Varying intercepts": ("grouped ~ x + (1 | g)", "gaussian"),
    "Varying slopes": ("sloped ~ x + (x | g)", "gaussian"),
}


def table():
    rng, n = np.random.default_rng(0), 200
    x, g = rng.normal(0.5, 1, n), np.arange(n) % 20
    intercepts, slopes = rng.normal(0, 0.6, size=(2, 20))[:, g]
    return pd.DataFrame(
        {
            "x": x,
            "g": g.astype(str),
            "kind": rng.choice(list("abc"), n),
            "y": 1 + x + rng.normal(size=n),
            "yes": 1 * (x + rng.logistic(size=n) > 0),
            "count": rng.negative_binomial(3, 3 / (3 + np.exp(x))),
            "grouped": intercepts + x + rng.normal(size=n),
            "sloped": intercepts + (1 + slopes) * x + rng.normal(size=n),
        }
    )


def by_bambi(name):
    """Return a default fit, its model, and the model with a narrow prior on the slope."""
    import bambi

    formula, family = FORMULAS[name]
    model = bambi.Model(formula, table(), family=family)
    priors = {"x": bambi.Prior("Normal", mu=0, sigma=0.2)}
    other = bambi.Model(formula, table(), family=family, priors=priors)
    return model.fit(chains=4, random_seed=0, progressbar=False), model, other


def regression(data, sd):
    from numpyro import distributions, sample

    mean = (
        sample("a", distributions.Normal(0, 5))
        + sample("b", distributions.Normal(0, sd)) * data["x"]
    )
    sample(
        "y", distributions.Normal(mean, sample("sigma", distributions.HalfNormal(2))), obs=data["y"]
    )


def multilevel(data, sd):
    from numpyro import deterministic, distributions, plate, sample

    tau = sample("tau", distributions.HalfNormal(1))
    with plate("groups", 20):
        effects = deterministic("effects", tau * sample("z", distributions.Normal()))
    log_odds = effects[data["g"]] + sample("b", distributions.Normal(0, sd)) * data["x"]
    sample("yes", distributions.Bernoulli(logits=log_odds), obs=1 * (data["grouped"] > 0))


def shares(data, sd):
    from numpyro import distributions, sample

    chances = sample("p", distributions.Dirichlet(np.full(3, 1 + 0.5 / sd**2)))
    sample("counts", distributions.Multinomial(20, chances), obs=np.array([2, 5, 13]))


PROGRAMS = {"Regression": regression, "Multilevel logistic": multilevel, "A simplex": shares}


def by_numpyro(name):
    """Return a default run, its target, and the target with a narrow prior."""
    import jax
    from numpyro.infer import MCMC, NUTS

    program, frame = PROGRAMS[name], table().astype({"g": int})
    data = {column: frame[column].to_numpy() for column in ("x", "y", "g", "grouped")}
    settings = {"num_chains": 4, "chain_method": "vectorized", "progress_bar": False}
    mcmc = MCMC(NUTS(program), num_warmup=500, num_samples=1000, **settings)
    mcmc.run(jax.random.key(0), data, sd=2.0)
    return mcmc, *(br.Target.from_numpyro(program, data, sd=sd) for sd in (2.0, 0.2))


def main():
    heading("Library", "Model", "Against its own model", "Against another prior")
    passed = True
    for library, fit, names in (("Bambi", by_bambi, FORMULAS), ("NumPyro", by_numpyro, PROGRAMS)):
        for name in names:
            trace, *models = fit(name)
            verdicts = [br.agreement(trace, model).verdict for model in models]
            row(library, name, *verdicts)
            passed &= verdicts == ["agree", "disagree"]
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
