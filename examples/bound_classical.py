"""Finite-class bounds against simulation, and the labellings that a line can and cannot make."""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br

theory = br.learning_theory
STYLES = br.plots.styles(2)


def compare(ax, sizes, bound, simulated, title, quantity):
    quantile = np.quantile(simulated, 0.95, axis=-1)
    for label, values, (colour, line) in zip(
        ["bound at delta 0.05", "95% quantile in simulation"],
        [bound, quantile],
        STYLES,
        strict=True,
    ):
        ax.loglog(sizes, values, line, marker="o", color=colour, label=label)
    ax.set(xlabel="rows", ylabel=quantity, title=title)
    ax.legend(loc="upper right")
    exceeded = np.mean(simulated > bound[:, None], axis=1)
    print(f"{title}: exceeded in at most {exceeded.max():.1%} of runs")
    return exceeded, bound / quantile


def draw_labelling(ax, points, labels):
    coef, edge = theory.separating_plane(points, labels), np.array([-0.5, 1.5])
    colours = [colour for colour, _ in STYLES]
    if coef is None:
        ax.set_xlabel("no line")
    else:
        score = coef[0] + coef[1] * edge + coef[2] * edge[:, None]
        ax.contourf(edge, edge, score, [-1e9, 0, 1e9], colors=colours, alpha=0.2)
    for label, colour, marker in zip((-1, 1), colours, "os", strict=True):
        ax.plot(*points[np.equal(labels, label)].T, marker, color=colour)
    ax.set(xlim=edge, ylim=edge, xticks=[], yticks=[], aspect="equal")


def main(hypotheses=40, replicates=2000):
    rng, sizes = np.random.default_rng(0), np.array([30, 100, 300, 1000, 3000])
    n, shape = sizes[:, None, None], (len(sizes), replicates, hypotheses)
    figure = plt.figure(figsize=(11, 7.5), layout="constrained")
    top, *strips = figure.subfigures(3, height_ratios=[2.4, 1, 1])
    left, right = top.subplots(1, 2)

    true = np.linspace(0.2, 0.5, hypotheses)
    gaps = np.abs(rng.binomial(n, true, shape) / n - true).max(axis=-1)
    bound = theory.finite_class_gap(sizes, hypotheses, delta=0.05)
    hoeffding = compare(
        left, sizes, bound, gaps, "Hoeffding and union", "largest |training - true error|"
    )
    true = np.geomspace(1e-4, 0.5, hypotheses)
    worst = np.where(rng.binomial(n, true, shape) == 0, true, 0).max(axis=-1)
    bound = theory.haussler_bound(sizes, hypotheses, delta=0.05)
    haussler = compare(right, sizes, bound, worst, "Haussler", "largest error of a perfect fit")

    square, shattered = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), {}
    for strip, points, fixed in zip(strips, [square[:3], square], [(), (1,)], strict=True):
        shattered[len(points)] = theory.shatters(points)
        verdict = f"{len(points)} points are {'' if shattered[len(points)] else 'not '}shattered"
        strip.suptitle(verdict + " (the other 8 labellings swap the colours)" * len(fixed))
        print(verdict)
        for ax, labels in zip(strip.subplots(1, 8), product((1, -1), repeat=3), strict=True):
            draw_labelling(ax, points, fixed + labels)
    figure.savefig("bound_classical.png")
    return [hoeffding, haussler], shattered


if __name__ == "__main__":
    main()
