"""Exact, MCMC and plug-in posteriors side by side on scikit-learn's diabetes data."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

import bayesridge as br


def main(columns=10):
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    result = br.compare(X.iloc[:, :columns], y, rng=0)
    print(result)
    exact, mcmc = result.methods["exact"].posterior, result.methods["mcmc"].posterior
    print(exact)

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    br.plots.coefficients({"exact": exact, "MCMC": mcmc}, real_units=False, ax=left)
    fitted = exact.predict(X.iloc[:, :columns]).mean
    br.plots.predicted_against_observed(fitted, y, target="disease progression", ax=right)
    figure.savefig("compare_posteriors.png")
    return exact, mcmc


if __name__ == "__main__":
    main()
