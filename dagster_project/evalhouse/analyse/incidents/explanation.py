"""Says where a change lies: in one slice, in a pair of slices, in the mix, or everywhere."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from evalhouse.analyse.incidents.alerts import LEAST_RUNS, History
from evalhouse.analyse.incidents.change import change_variance, day_weight
from evalhouse.analyse.incidents.detection import Episode
from evalhouse.analyse.incidents.slices import RELEASED, TOOL, Slice
from evalhouse.analyse.incidents.sums import moments, ratio
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.stats.unpaired import Stratum, split_change

Group = tuple[Slice, ...]
"""One slice, or the runs that two share."""
Strata = Mapping[Group, Stratum]

_PAIR_ADVANTAGE = 1.1
# In standard errors: from where a group stands out, and from where it does so against a general
# change or a shift in mix.
_STANDS_OUT, _STANDS_OUT_PLAINLY = 3, 4.5


@dataclass(frozen=True)
class Explanation:
    """The levels are those of `group`, but after a shift in mix those of all runs."""

    group: Group
    is_mix_shift: bool
    before: float
    after: float
    ci_low: float
    ci_high: float
    runs: int


def explain(history: History, episode: Episode, pairs: Strata) -> Explanation:
    """`pairs` has the runs and totals of pairs, on the reference days and in the episode."""
    before = history.sums[:, episode.reference].sum(axis=1)
    after = history.sums[:, episode.days].sum(axis=1)
    singles: Strata = {
        (each,): Stratum(*before[:2, place], *after[:2, place])
        for place, each in enumerate(history.slices)
    }
    strata = {**singles, **pairs}
    whole, lead = singles[ALL,], (history.slices[episode.lead],)
    deviation = np.sqrt(max(moments(each[:, 0]).spread for each in (before, after)))
    known = {history.slices[each] for each in episode.known_leads if each != episode.lead}
    news = (each for each in ranked(strata, history.harm) if known.isdisjoint(each[0]))
    best, score = next(news, (lead, 0.0))
    is_plain = score > _STANDS_OUT_PLAINLY * deviation
    if not is_plain and (shifted := _mix_shift(singles, history.harm)):
        return _sized(history, episode, (shifted,), whole, is_mix_shift=True)
    overall, in_lead = (history.harm * _change(each, whole) for each in (whole, singles[lead]))
    if not is_plain and 2 * overall >= in_lead:
        best = (ALL,)
    elif score <= _STANDS_OUT * deviation:
        best = lead
    return _sized(history, episode, best, strata[best], is_mix_shift=False)


def ranked(strata: Strata, harm: int) -> list[tuple[Group, float]]:
    """The groups that got worse at least twice as much as the other runs, the clearest first.

    The score is the change inside less that outside, over its standard error at a deviation of 1.
    """
    whole, scores = strata[ALL,], {}
    for group, inside in strata.items():
        outside = whole.without(inside)
        is_new = inside.baseline_count < LEAST_RUNS
        if min(inside.candidate_count, outside.candidate_count) < LEAST_RUNS / 2 or (
            is_new and not any(name in RELEASED for name, _ in group)
        ):
            continue
        # What is new is held to the past of the slice that it serves, or of all runs.
        served = [(each,) for each in group if each[0] not in RELEASED and len(group) > 1]
        past = (strata.get(served[0], whole) if served else whole) if is_new else inside
        own, others = harm * _change(inside, past), harm * _change(outside, whole)
        if past.baseline_count and own > max(2 * others, 0):
            counts = (inside.candidate_count, outside.candidate_count, past.baseline_count)
            error = np.sqrt(sum(1 / count for count in counts))
            scores[group] = float((own - others) / error / _PAIR_ADVANTAGE ** (len(group) - 1))
    return sorted(scores.items(), key=lambda each: (-round(each[1], 9), each[0]))


def _change(stratum: Stratum, fallback: Stratum) -> float:
    return stratum.candidate_sum / max(stratum.candidate_count, 1) - _usual(stratum, fallback)


def _usual(stratum: Stratum, fallback: Stratum) -> float:
    known = stratum if stratum.baseline_count >= LEAST_RUNS else fallback
    return known.baseline_sum / max(known.baseline_count, 1)


def _mix_shift(singles: Strata, harm: int) -> Slice | None:
    """If one cohort's changed shares explain over half of the harm, its value that did most."""
    whole = singles[ALL,]
    usual, change = _usual(whole, whole), harm * _change(whole, whole)
    mixes = {}
    for name in sorted({group[0][0] for group in singles} - {ALL[0], TOOL, *RELEASED}):
        parts = [stratum for group, stratum in singles.items() if group[0][0] == name]
        mixes[name] = harm * split_change([*parts, whole.without(*parts)]).mix
    if not mixes or not 0 < change < 2 * max(mixes.values()):
        return None

    def contribution(each: Slice) -> tuple[bool, float]:
        runs_before, total_before, runs_after, total_after = singles[each,]
        growth = runs_after / whole.candidate_count - runs_before / whole.baseline_count
        level = (total_before + total_after) / max(runs_before + runs_after, 1)
        return growth > 0, harm * growth * (level - usual)

    shifted = max(mixes, key=mixes.__getitem__)
    return max((group[0] for group in singles if group[0][0] == shifted), key=contribution)


def _sized(
    history: History, episode: Episode, group: Group, stratum: Stratum, *, is_mix_shift: bool
) -> Explanation:
    """A pair has no sums by conversation, so it takes the variances of its smaller slice."""
    daily = history.sums[:, episode.days]
    places = [0] if is_mix_shift else [history.slices.index(each) for each in group]
    place = min(places, key=lambda each: daily[0, :, each].sum())
    past = episode.past(history).of(place)
    now = moments(daily[:, :, place].sum(axis=1))
    if len(places) > 1:
        runs_before, total_before, runs, total = np.array(stratum, dtype=float)
        now = now._replace(runs=runs, mean=total / runs)
        if runs_before >= LEAST_RUNS:
            past = past._replace(runs=runs_before, mean=total_before / runs_before)
    variance = change_variance(past, now, day_weight(daily[0, :, place]), history.scale)
    if history.scale == "rate":  # that is the variance if nothing changed, and something has
        design = np.maximum(ratio(now.spread, now.variance), 1)
        variance = np.maximum(variance, design * now.mean * (1 - now.mean) / now.runs)
    margin = stdtrit(max(past.days - 1, 1), 0.975) * np.sqrt(variance)
    levels = np.array([past.mean, now.mean, now.mean - margin, now.mean + margin])
    if history.scale != "plain":
        levels = np.exp(levels) if history.scale == "log" else levels.clip(0, 1)
    before, after, low, high = (float(f"{each:.9g}") for each in levels)
    return Explanation(
        group, is_mix_shift, before, after, low - before, high - before, int(now.runs)
    )
