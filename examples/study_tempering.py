"""Grünwald and van Ommen's wrong likelihood: Bayes predicts badly, and tempering repairs it."""

from dataclasses import replace

import matplotlib.pyplot as plt

import bayesridge as br


def main(replicates=100, sizes=(25, 50, 75, 100, 150, 200, 400)):
    model = br.UnknownNoiseModel(penalty=1.0, noise_shape=1.0, noise_scale=1 / 40)
    learners = {
        "Bayes": model,
        "tempering 1/4": replace(model, tempering=1 / 4),
        "tempering 1/32": replace(model, tempering=1 / 32),
        "SafeBayes": br.SafeBayes(model),
    }
    truths = {"50 features, half of the rows zero": br.wrong_likelihood_problem()}
    study = br.run_study(truths, learners, sizes, ["bayes_test"], replicates=replicates)
    for row in br.study_summary(study).query("n == 100").itertuples():
        print(f"n = 100, {row.learner}: squared risk {row.mean:.3f} ± {row.se:.3f}")
    figure, ax = plt.subplots(figsize=(7.5, 4.6), layout="constrained")
    ax.axhline(1 / 40, color="grey", linewidth=0.8, label="the noise alone")
    br.plots.study(study, "bayes_test", ax=ax)
    ax.set(ylabel="squared error on new rows ± 2 standard errors", ylim=(0, None))
    figure.savefig("study_tempering.png")
    return study


if __name__ == "__main__":
    main()
