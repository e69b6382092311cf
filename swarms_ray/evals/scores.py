"""What a target's trials add up to."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import NormalDist, fmean, median

from msgspec import Struct

from swarms_ray.evals.trial import Trial
from swarms_ray.usage import NO_USAGE, Usage

_Z = NormalDist().inv_cdf(0.975)


class Score(Struct):
    """`interval` holds the true pass rate with 95% confidence. Both are None with nothing graded.

    `usage` is the total of all `trials`, of which `graded` had an expectation that applied.
    """

    target: str
    is_baseline: bool
    trials: int
    graded: int
    passed: int
    errors: int
    pass_rate: float | None
    interval: tuple[float, float] | None
    usage: Usage
    cost_per_trial: float | None
    calls_per_trial: float
    tokens_per_trial: float
    median_seconds: float
    slowest_seconds: float


class Comparison(Struct):
    """Case by case, against another target. `p_value` is that of a two-sided sign test."""

    target: str
    against: str
    better: int
    worse: int
    same: int
    p_value: float


def score_of(target: str, is_baseline: bool, trials: list[Trial]) -> Score:
    graded = [trial.passed for trial in trials if trial.passed is not None]
    rate = fmean(graded) if graded else None
    usage, count = sum((trial.usage for trial in trials), NO_USAGE), len(trials)
    return Score(
        target=target,
        is_baseline=is_baseline,
        trials=count,
        graded=len(graded),
        passed=sum(graded),
        errors=sum(map(broke_down, trials)),
        pass_rate=rate,
        # Repeats of a case tend to agree, so they are no more evidence than the case is.
        interval=None if rate is None else wilson(rate, len(_rates_by_case(trials))),
        usage=usage,
        cost_per_trial=None if usage.cost_usd is None else usage.cost_usd / count,
        calls_per_trial=usage.calls / count,
        tokens_per_trial=usage.total_tokens / count,
        median_seconds=median(trial.seconds for trial in trials),
        slowest_seconds=max(trial.seconds for trial in trials),
    )


def broke_down(trial: Trial) -> bool:
    """Whether an error that the case did not expect, or its judge's, kept it from passing."""
    return any(
        not check.passed
        and (
            (check.expectation == "stop" and trial.stop == "error")
            or (check.expectation == "rubric" and not check.model_judged)
        )
        for check in trial.checks
    )


def wilson(rate: float, count: int) -> tuple[float, float]:
    pull = _Z**2 / count
    centre = (rate + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt((rate * (1 - rate) + pull / 4) / count) / (1 + pull)
    return max(0.0, min(rate, centre - reach)), min(1.0, max(rate, centre + reach))


def compared(trials: list[Trial], others: list[Trial], routes_aside: bool) -> Comparison:
    """The baseline cannot take a wrong route, so against it a team's routes are set aside."""
    mine = _rates_by_case(trials, "route" if routes_aside else None)
    theirs = _rates_by_case(others)
    gaps = [mine[case] - theirs[case] for case in mine.keys() & theirs.keys()]
    better, worse = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    same = len(gaps) - better - worse
    return Comparison(
        trials[0].target, others[0].target, better, worse, same, _sign_test(better, worse)
    )


def _sign_test(wins: int, losses: int) -> float:
    count = wins + losses
    scale = math.lgamma(count + 1) - count * math.log(2)
    tail = sum(
        math.exp(scale - math.lgamma(few + 1) - math.lgamma(count - few + 1))
        for few in range(min(wins, losses) + 1)
    )
    return min(1.0, 2 * tail)


def _rates_by_case(trials: Iterable[Trial], ignored: str | None = None) -> dict[str, float]:
    results = defaultdict(list)
    for trial in trials:
        if trial.passed is not None:
            results[trial.case].append(
                all(check.passed for check in trial.checks if check.expectation != ignored)
            )
    return {case: fmean(each) for case, each in results.items()}
