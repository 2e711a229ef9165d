"""From what was seen in single frames to the stretches and regions that a reviewer is asked about."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from surglavi_hf._records import Box, Span

_MARGIN = 0.015  # of the picture, around a masked line of text
_LONGEST_REACH = 3000  # ms from a flagged frame towards an unflagged neighbour
_STANDING = 0.3  # share of frames that show an overlay, from which it is masked and not dropped


@dataclass(frozen=True)
class Sighting:
    text: str
    box: Box


@dataclass(frozen=True)
class Overlay:
    texts: list[str]
    spans: list[Span]
    box: Box | None
    """None for text that only passes, as on a title slide: masking the whole video there would hide the surgery."""


def people_and_rooms(kinds: Mapping[int, str]) -> Iterator[tuple[str, Span]]:
    """Faces anywhere; other views of the outside only in a video that is mostly shot inside the body."""
    counts = Counter(kinds.values())
    endoscopic = counts["endoscopic"] > counts["open"]
    times = sorted(kinds)
    for flag, kind in [("face", "person"), *[("out_of_body", "room")] * endoscopic]:
        yield from ((flag, span) for span in _stretches(times, {time for time in times if kinds[time] == kind}))


def inset_times(times: Sequence[int]) -> tuple[int, ...]:
    """An inset stays for a while, and looking for one costs four pictures. So only some frames are looked at."""
    chosen: list[int] = []
    for time in sorted(times):
        if not chosen or time - chosen[-1] >= _LONGEST_REACH:
            chosen.append(time)
    return tuple(chosen)


def inset_people(kinds: Mapping[int, str], insets: Mapping[int, bool]) -> Iterator[Span]:
    """Those that `people_and_rooms` does not tell of."""
    return _stretches(sorted(insets), {time for time, seen in insets.items() if seen and kinds[time] != "person"})


def overlays(sightings: Mapping[int, Sequence[Sighting]]) -> list[Overlay]:
    """Lines of text that overlap from frame to frame are one overlay, however each frame was read."""
    places: list[tuple[Box, Counter[str], set[int]]] = []
    for time, seen in sorted(sightings.items()):
        for sighting in seen:
            index = next((i for i, (box, _, _) in enumerate(places) if _overlap(box, sighting.box)), len(places))
            box, texts, times = places.pop(index) if index < len(places) else (sighting.box, Counter(), set())
            texts[sighting.text] += 1
            times.add(time)
            places.insert(index, (_union(box, sighting.box), texts, times))
    return [
        Overlay(
            [text for text, _ in texts.most_common()],
            list(_stretches(sorted(sightings), times)),
            _widened(box) if len(times) >= _STANDING * len(sightings) else None,
        )
        for box, texts, times in places
    ]


def _stretches(times: Sequence[int], flagged: set[int]) -> Iterator[Span]:
    """What lies between a flagged frame and the next one looked at is unknown, so it counts as flagged."""
    for is_flagged, run in groupby(range(len(times)), key=lambda index: times[index] in flagged):
        if is_flagged:
            first, *_, last = [*(indexes := list(run)), indexes[-1]]
            before = times[first - 1] + 1 if first else 0
            after = times[last + 1] if last + 1 < len(times) else times[last] + _LONGEST_REACH
            yield Span(max(before, times[first] - _LONGEST_REACH), min(after, times[last] + _LONGEST_REACH))


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < (b[0] + b[2]) / 2 < a[2] and a[1] < (b[1] + b[3]) / 2 < a[3]


def _union(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def _widened(box: Box) -> Box:
    left, top, right, bottom = (
        min(1, max(0, round(edge + sign * _MARGIN, 3))) for edge, sign in zip(box, (-1, -1, 1, 1), strict=True)
    )
    return left, top, right, bottom
