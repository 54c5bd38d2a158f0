"""Learning curves on scikit-learn's diabetes data: what a prior is worth as the rows grow."""

import warnings

from sklearn.datasets import load_diabetes

import bayesridge as br


def main(replicates=200):
    data = br.Resampled(*load_diabetes(return_X_y=True, scaled=False), standardize=True)
    learners = {
        "least squares": br.Ridge(0.0, intercept=True),
        "empirical Bayes": br.EmpiricalBayes(intercept=True),
        "prior sd 15": br.KnownNoiseModel(br.Prior(15.0), 55.0, intercept=True),
        "prior sd 2": br.KnownNoiseModel(br.Prior(2.0), 55.0, intercept=True),
    }
    with warnings.catch_warnings(action="ignore", category=br.BayesRidgeWarning):
        results = br.run_study(
            {"diabetes": data}, learners, [20, 40, 80, 160, 320], ["bayes_test"],
            replicates=replicates,
        )  # fmt: skip
    print(br.study_table(results, "bayes_test", baseline="empirical Bayes").to_string())
    print(results.attrs["notes"])
    br.plots.study(results, "bayes_test").figure.savefig("study_real_data.png")
    return results


if __name__ == "__main__":
    main()
