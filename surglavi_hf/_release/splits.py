"""Choosing whole groups for validation and test.

The result for given groups, fractions and seed is a promise: labs compare figures on it. It uses integers and SHA-256
only, so that no library or platform can change it. Do not alter the search without a new, opt-in name.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

TRAIN, VALIDATION, TEST = SPLITS = ("train", "validation", "test")
_SCALE = 1_000_000  # shares as parts per million
_NEAR_ENOUGH = 5_000  # within half a percent of all rows, balance between procedures counts for more than the total
_EXHAUSTIVE_UP_TO = 12  # free groups


@dataclass(frozen=True)
class Group:
    key: str
    rows: int
    procedures: tuple[str, ...] = ("",)
    """All that its videos show, the one with most rows first."""


def assign(
    groups: Iterable[Group], fixed: Mapping[str, str], val_fraction: float, test_fraction: float, seed: int
) -> dict[str, str]:
    """A split for each group's key. Those in `fixed` stay where they are."""
    ordered = sorted(groups, key=lambda group: hashlib.sha256(f"{seed}:{group.key}".encode()).digest())
    splits = {group.key: fixed.get(group.key, TRAIN) for group in ordered}
    counted = [group for group in ordered if group.rows]
    for split, fraction in ((VALIDATION, val_fraction), (TEST, test_fraction)):
        free = [group for group in counted if group.key not in fixed and splits[group.key] == TRAIN]
        if fraction and free:
            splits |= {group.key: split for group in _Search(counted, splits, split, fraction).choose(free)}
    return splits


def split_digest(splits: Mapping[str, str]) -> str:
    """Equal for two releases exactly when the same videos are in the same splits."""
    return hashlib.sha256(
        "".join(f"{video}\t{split}\n" for video, split in sorted(splits.items())).encode()
    ).hexdigest()


class _Cost(NamedTuple):
    """Compared in this order."""

    empties_train: bool
    leaves_split_empty: bool
    procedures_lost_to_train: int
    coarse_miss: int
    """The miss of the total, with all that is near enough counted as equal."""
    miss_by_procedure: int
    miss: int


class _Search:
    """Which free groups to take out of train. An excess is rows held beyond the target, times _SCALE."""

    def __init__(self, groups: Sequence[Group], splits: Mapping[str, str], split: str, fraction: float) -> None:
        share = round(fraction * _SCALE)
        self._excess: Counter[str] = Counter()
        for group in groups:
            self._excess[group.procedures[0]] += group.rows * (_SCALE * (splits[group.key] == split) - share)
        training = [group for group in groups if splits[group.key] == TRAIN]
        self._training = len(training)
        self._in_train = Counter(procedure for group in training for procedure in group.procedures)
        self._is_empty = split not in (splits[group.key] for group in groups)
        self._near_enough = _NEAR_ENOUGH * sum(group.rows for group in groups)

    def choose(self, free: Sequence[Group]) -> Sequence[Group]:
        if len(free) <= _EXHAUSTIVE_UP_TO:
            return min((subset for size in range(len(free) + 1) for subset in combinations(free, size)), key=self._cost)
        chosen = self._by_procedure(free) or [min(free, key=lambda group: self._cost([group]))]
        while (better := self._improved(chosen, free)) is not None:
            chosen = better
        return min([], chosen, key=self._cost)

    def _cost(self, chosen: Sequence[Group]) -> _Cost:
        excess = self._excess.copy()
        taken = Counter(procedure for group in chosen for procedure in group.procedures)
        for group in chosen:
            excess[group.procedures[0]] += group.rows * _SCALE
        miss = abs(sum(excess.values()))
        return _Cost(
            len(chosen) == self._training,
            self._is_empty and not chosen,
            sum(count == self._in_train[procedure] for procedure, count in taken.items()),
            max(miss, self._near_enough),
            sum(map(abs, excess.values())),
            miss,
        )

    def _by_procedure(self, free: Sequence[Group]) -> list[Group]:
        """Fill each procedure's share, from the rarest to the commonest. What one misses passes to the next."""
        members = defaultdict(list)
        for group in free:
            members[group.procedures[0]].append(group)
        left, chosen = self._in_train.copy(), []
        excess = sum(value for procedure, value in self._excess.items() if procedure not in members)
        for procedure in sorted(members, key=lambda name: (sum(group.rows for group in members[name]), name)):
            excess += self._excess[procedure]
            for group in members[procedure]:
                if abs(excess + group.rows * _SCALE) < abs(excess) and all(left[p] > 1 for p in group.procedures):
                    chosen.append(group)
                    left.subtract(group.procedures)
                    excess += group.rows * _SCALE
        return chosen

    def _improved(self, chosen: list[Group], free: Sequence[Group]) -> list[Group] | None:
        """One move or swap that brings the total nearer, unless it is near enough."""
        cost = self._cost(chosen)
        if cost.coarse_miss == self._near_enough:
            return None
        total = sum(self._excess.values()) + _SCALE * sum(group.rows for group in chosen)
        keys = {group.key for group in chosen}
        others = [group for group in free if group.key not in keys]
        moves = [(out, new) for out in [None, *chosen] for new in [None, *others] if out or new]

        def miss(move: tuple[Group | None, Group | None]) -> int:
            out, new = move
            return max(abs(total + _SCALE * ((new.rows if new else 0) - (out.rows if out else 0))), self._near_enough)

        promising = sorted((move for move in moves if miss(move) < cost.coarse_miss), key=miss)[:2000]
        results = ([group for group in (*chosen, new) if group and group is not out] for out, new in promising)
        best = min(results, key=self._cost, default=chosen)
        return best if self._cost(best) < cost else None
