"""What one fit to scikit-learn's diabetes data owes to its prior, and a prior that they defy."""

from sklearn.datasets import load_diabetes

import bayesridge as br


def main():
    X, y = load_diabetes(return_X_y=True, scaled=False, as_frame=True)
    X = (X - X.mean()) / X.std()
    found = {}
    for sd in (15.0, 3.0):
        fit = br.KnownNoiseModel(br.Prior(sd), 55.0, intercept=True).fit(X, y)
        found[sd] = br.prior_sensitivity(fit)
        print(f"Prior sd {sd:g}: {found[sd]}\n")
    br.plots.sensitivity(found[3.0]).savefig("prior_sensitivity.png")
    return found


if __name__ == "__main__":
    main()
