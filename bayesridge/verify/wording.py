"""A verdict in plain words: what was found, and then the next step."""

import numpy as np

from bayesridge._base.text import show
from bayesridge.verify.decision import Decision, Obstacle, distances
from bayesridge.verify.health import Health
from bayesridge.verify.reference import Reference

# A p-value within this factor of the level could well be a false alarm.
_NEAR_MISS = 100
# Sizes are estimates, so a second quantity is named only if it is clearly further off.
_WORTH_NAMING, _CLEARLY_FURTHER = 0.05, 1.25


def message(decision: Decision, reference: Reference) -> str:
    """Return the sentences of a verdict."""
    words = {"agree": _agreed, "disagree": _disagreed, "inconclusive": _undecided}
    sentences = words[decision.verdict](decision, reference)
    if decision.verdict == "inconclusive":
        sentences.append(reference.unjudged)
    return " ".join(filter(None, [*sentences, reference.measured]))


def _agreed(decision: Decision, reference: Reference) -> list[str]:
    within = f" to within {decision.tolerance:g}" if decision.tolerance else ""
    sentences = [
        f"The draws agree with {reference.title}{within} at level {decision.level:g}.",
        f"A shift of {decision.detectable_shift:.2g} posterior sd would probably have been "
        "detected.",
    ]
    if not decision.tolerance:
        sentences.append(f"{_largest_difference(decision)}.")
    count = reference.runs[0].divergences
    if count:
        sentences.append(f"No harm shows from the {_transitions(count)} that diverged.")
    return [*sentences, reference.caveat]


def _disagreed(decision: Decision, reference: Reference) -> list[str]:
    beyond = f" by more than {decision.tolerance:g}" if decision.tolerance else ""
    chance = f"p = {decision.p_value:.2g}" if decision.p_value > 1e-99 else "p < 1e-99"
    return [
        f"The draws disagree with {reference.title}{beyond} ({chance}).",
        f"{_largest_difference(decision)}: {decision.named.fault.size}.",
        _furthest_besides(decision, reference),
        decision.sizes.rough,
        _next_step(decision, reference),
    ]


def _largest_difference(decision: Decision) -> str:
    words, score = (
        f"The largest difference is in {decision.named.fault.label}",
        decision.named.score,
    )
    # A fault that was named by a weaker test than the one that found it would seem doubtful.
    least = max(1.0, abs(decision.decisive.score) / _CLEARLY_FURTHER)
    if not np.isfinite(score) or abs(score) < least:
        return words
    beyond = " beyond that" if decision.tolerance else ""
    return f"{words} ({abs(score):.1f} standard errors{beyond})"


def _furthest_besides(decision: Decision, reference: Reference) -> str:
    """Name the quantity that is furthest off, if the fault has not and its error is no noise."""
    found, fault = distances(decision.sizes, reference.varying), decision.named.fault
    j = int(found.argmax())
    if not np.isfinite(decision.named.score) or not found[j] > max(
        decision.shifts[j] / 2, _WORTH_NAMING
    ):
        return ""
    for own in fault.axes:
        sized = [f"the {what} of {reference.names[own]}" for what in ("mean", "spread")]
        if fault.label in sized and found[j] <= _CLEARLY_FURTHER * found[own]:
            return ""
    return f"Furthest off is {reference.names[j]}, with {_errors_of(j, decision)}."


def _errors_of(quantity: int, decision: Decision) -> str:
    error, ratio = (sizes[quantity] for sizes in decision.sizes.errors())
    side = "high" if error > 0 else "low"
    return f"a mean {abs(error):.2g} sd too {side} and an sd {ratio:.3g} times the right one"


def _next_step(decision: Decision, reference: Reference) -> str:
    if decision.named.fault.advice:
        return decision.named.fault.advice
    if any(run.diverged for run in reference.runs):
        return _divergences(reference)
    if decision.p_value > decision.level / _NEAR_MISS:
        return "Right draws do this now and then, so sample again with another seed."
    step = "Check that the sampler was given the same priors, data and Jacobians."
    if decision.tolerance:
        return f"{step} If it is an approximation, use a richer one, or NUTS."
    return (
        f"{step} If it is an approximation, use NUTS, or allow for a small error with `tolerance=`."
    )


def _undecided(decision: Decision, reference: Reference) -> list[str]:
    match decision.obstacle:
        case Obstacle.EXCUSE:
            return [reference.excuse]
        case Obstacle.DIVERGENCES:
            return [_divergences(reference), reference.remark]
        case Obstacle.POOR_MIXING:
            return _poor_mixing(decision, reference)
        case Obstacle.BLINDNESS:
            return _blindness(decision, reference)
        case Obstacle.UNKNOWN_SIZES:
            return [decision.sizes.rough, "Judge the draws against a long NUTS run instead."]
        case Obstacle.TAILS:
            j = int(distances(decision.sizes, reference.varying).argmax())
            return [
                f"The bulk of the draws is within the tolerance, but {reference.names[j]} has "
                f"{_errors_of(j, decision)}. Its tails may differ."
            ]
    factor = 1.2 * (decision.worst_shift / decision.tolerance) ** 2
    return [
        f"No error above {decision.tolerance:g} was found, but one of twice that could have been "
        f"missed. Take about {show(factor, 2)} times as many draws."
    ]


def _divergences(reference: Reference) -> str:
    run = max(reference.runs, key=lambda run: run.divergences)
    whose = "" if run is reference.runs[0] else f" of {reference.title}"
    words = f"{_transitions(run.divergences)}{whose} diverged"
    if run.gathering is None:
        return (
            f"{words}, so part of the posterior may be missing. Raise target_accept, and if they "
            "remain, reparameterise the model."
        )
    name, below, value, _ = run.gathering
    return (
        f"{words}, mostly where {name} is {'below' if below else 'above'} {show(value, 3)}, so "
        "that part of the posterior may be missing. To reach it, reparameterise the model: a "
        "hierarchy in its other form, centred or non-centred. A higher target_accept may help too."
    )


def _transitions(count: int) -> str:
    return "1 transition" if count == 1 else f"{count} transitions"


def _poor_mixing(decision: Decision, reference: Reference) -> list[str]:
    run = min(reference.runs, key=lambda run: (run.mixed, min(run.mean_ess, run.spread_ess)))
    whose = "" if run is reference.runs[0] else f" of {reference.title}"
    step = _divergences(reference) if run.divergences else "Sample for longer, and see diagnose."
    return [
        f"The chains{whose} are too short or too poorly mixed to judge (least effective sample "
        f"size {decision.least_ess:.0f}, for {run.slowest}).",
        *(_repeats(run) for run in reference.runs),
        run.axes_hint.strip(),
        reference.remark or step,
    ]


def _repeats(run: Health) -> str:
    if run.distinct < 0.9 * run.size:
        return f"Only {run.distinct} of the {run.size} draws are distinct."
    return ""


def _blindness(decision: Decision, reference: Reference) -> list[str]:
    j = int(np.nan_to_num(decision.shifts, nan=0.0).argmax())
    shift = decision.shifts[j]
    missed = f"a shift of {shift:.2g} posterior sd" if shift < 10 else "any shift"
    return [
        f"No fault was found, but the test is nearly blind to {reference.names[j]}, and could have "
        f"missed {missed} in it.",
        "Take more draws, judge them against a run of another sampler, or leave it out with "
        "var_names=.",
    ]
