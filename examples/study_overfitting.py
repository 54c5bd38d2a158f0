"""Does Bayes overfit? Its training loss lies as far below the truth's as its test loss above."""

import matplotlib.pyplot as plt

import bayesridge as br


def main(replicates=4000):
    truth, d = br.Truth([0.5, -0.5, 0.2, 0.0], noise_sd=0.5), 4
    learners, sizes = {"bayes": br.KnownNoiseModel(br.Prior(1.0), 0.5)}, [10, 20, 50, 100, 200]
    limits = {"gibbs_test": d, "bayes_test": d / 2, "gibbs_train": 0, "bayes_train": -d / 2}
    metrics = [*limits, "oracle_test", "oracle_train"]
    study = br.run_study(
        {"truth": truth}, learners, sizes, metrics, replicates=replicates, loss=br.losses.Log()
    )
    loss = study["per_replicate"].sel(truth="truth", learner="bayes")
    figure, ax = plt.subplots(figsize=(8.5, 4.6), layout="constrained")
    found = {}
    for (metric, limit), (colour, line) in zip(limits.items(), br.plots.styles(4), strict=True):
        kind, rows = metric.split("_")
        excess = loss["n"] * (loss.sel(metric=metric) - loss.sel(metric=f"oracle_{rows}"))
        mean, se = excess.mean("replicate"), excess.std("replicate", ddof=1) / replicates**0.5
        found[metric] = excess.sel(n=sizes[-1]).to_numpy()
        label = f"{kind.title()}, {rows} rows"
        ax.errorbar(sizes, mean, 2 * se, fmt="o" + line, color=colour, label=label)
        ax.axhline(limit, color=colour, linewidth=0.6)
        print(f"{label}: {mean[-1]:.2f} ± {se[-1]:.2f} at n = {sizes[-1]}; the limit is {limit:g}")
    ax.set(xscale="log", xlabel="n", ylabel="n (log loss - the truth's) ± 2 standard errors")
    ax.set_title("thin lines: Watanabe's limits d, d/2, 0 and -d/2, for d = 4")
    ax.set_xticks(sizes, map(str, sizes))
    figure.legend(loc="outside right center")
    figure.savefig("study_overfitting.png")
    return found


if __name__ == "__main__":
    main()
