"""Exact leave-one-out and evidence, beside ArviZ's PSIS and PyMC's SMC estimates of them."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from scipy.stats import norm

import bayesridge as br

# Notices about the installation, which do not affect the results.
warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing|PyTensor could not link|Numba will use")


def psis(exact, X, y, draws):
    """Each row's estimate and Pareto k. The draws are exact, so any error is PSIS's own."""
    import arviz as az

    idata = exact.to_draws(draws, rng=0).idata
    w = idata["posterior"]["w"]
    log_likelihood = norm.logpdf(y, w.to_numpy() @ X.T, exact.noise_sd)
    idata["log_likelihood"] = xr.Dataset({"y": (("chain", "draw", "row"), log_likelihood)})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Estimated shape parameter")  # the figure shows it
        loo = az.loo(idata, pointwise=True)
    rows = loo.elpd_i if hasattr(loo, "elpd_i") else loo.loo_i  # renamed in ArviZ 1
    return rows.to_numpy(), loo.pareto_k.to_numpy()


def smc(model, X, y, draws, runs, mode):
    """The log evidence from each of several independent runs."""
    import pymc as pm

    with br.to_pymc(model, X, y):
        idata = pm.sample_smc(
            draws,
            chains=runs,
            cores=1,
            random_seed=0,
            progressbar=False,
            compute_convergence_checks=False,
            compile_kwargs={"mode": mode},
        )
    stages = idata["sample_stats"]["log_marginal_likelihood"].to_numpy()
    values = np.hstack(list(stages.ravel())).astype(float)
    return values[np.isfinite(values)]  # only a run's last stage has a value


def main(draws=1000, runs=8, mode=None):
    X, y = br.Truth(coef=[1.0, -2.0, 0.0], noise_sd=1.0).simulate(20, rng=0)
    X[0], y[0] = [6.0, 0.0, 0.0], 0.0  # an outlier with high leverage, where PSIS is known to fail
    model = br.KnownNoiseModel(br.Prior(2.0), noise_sd=1.0)
    exact = model.fit(X, y)
    loo, (estimate, k) = exact.loo(), psis(exact, X, y, draws)
    evidence = smc(model, X, y, draws, runs, mode)
    se = evidence.std(ddof=1) / np.sqrt(runs)
    print(f"the outlier: exact {loo[0]:.2f}, PSIS {estimate[0]:.2f}, Pareto k {k[0]:.2f}")
    print(f"the other rows, summed: exact {loo[1:].sum():.2f}, PSIS {estimate[1:].sum():.2f}")
    print(f"log evidence: exact {exact.log_evidence:.3f}, SMC {evidence.mean():.3f} ± {se:.3f}")

    (blue, _), (orange, _) = br.plots.styles(2)
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    left.axhline(0, color=blue, label="exact")
    left.plot(k, estimate - loo, "o", color=orange, label="PSIS, one point a row")
    left.axvline(0.7, color="grey", linestyle=":", label="ArviZ warns beyond this")
    left.set(title="leave-one-out log density", xlabel="Pareto k", ylabel="estimate - exact")
    right.axhline(exact.log_evidence, color=blue, label="exact")
    right.plot(np.arange(runs) + 1, evidence, "o", color=orange, label=f"SMC, {draws} particles")
    right.set(title="log evidence", xlabel="run", ylabel="nats")
    left.legend()
    right.legend()
    figure.savefig("loo_and_evidence.png")
    return {"PSIS error": estimate - loo, "k": k, "SMC error": evidence - exact.log_evidence}


if __name__ == "__main__":
    main()
