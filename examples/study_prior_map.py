"""The cost of every assumed prior scale under every true one, for a linear and a logistic truth."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def draw(ax, name, model, metric, sds, replicates, **noise):
    def truth(true_sd):
        return br.Truth(br.Prior(true_sd), n_features=5, **noise)

    truths = br.sweep(truth, true_sd=sds)
    models = br.sweep(lambda assumed_sd: model(br.Prior(assumed_sd), **noise), assumed_sd=sds)
    results = br.run_study(truths, models, [20], [metric], replicates=replicates, test_rows=20)
    print(name, br.minimax(results, metric, regret=True).to_string(), sep="\n")
    br.plots.heat_map(results, metric, x="assumed_sd", y="true_sd", ax=ax)
    ax.set_title(f"{name}, n = 20, d = 5", loc="left")
    return results


def laplace(prior, likelihood):
    return br.LaplaceApproximation(br.GLM(prior, likelihood))


def main(steps=15, replicates=200):
    sds, classes = np.geomspace(0.1, 10, steps), br.likelihoods.Bernoulli()
    figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.8), layout="constrained")
    linear = draw(left, "linear", br.KnownNoiseModel, "bayes_risk", sds, replicates, noise_sd=1.0)
    name = "logistic (Laplace)"
    logistic = draw(right, name, laplace, "kl_risk", sds, replicates, likelihood=classes)
    figure.savefig("study_prior_map.png")
    return linear, logistic


if __name__ == "__main__":
    main()
