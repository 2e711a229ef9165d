"""Links from each clip to the level above."""

from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate, pairwise

from surglavi_hf._records import LEVELS, Video


def link_parents(video: Video) -> Video:
    """Give each clip the kept clip one level up that overlaps it most, or none.

    Among equals the shortest wins, and then the one that comes first.
    """
    clips = video.segments
    parents: dict[str, str] = {}
    for level, above in pairwise(LEVELS):
        candidates = sorted((c for c in clips if c.level == above and not c.reason), key=lambda c: c.span.start)
        reach = list(accumulate((c.span.end for c in candidates), max))
        for clip in (clip for clip in clips if clip.level == level):
            best = (0, 0)
            for index in range(bisect_right(reach, clip.span.start), len(candidates)):
                candidate = candidates[index]
                if candidate.span.start >= clip.span.end:
                    break
                if (fit := (candidate.span.overlap(clip.span), -candidate.span.length)) > best:
                    best, parents[clip.id] = fit, candidate.id
    return video.map(lambda c: c if c.parent_id == parents.get(c.id) else replace(c, parent_id=parents.get(c.id)))
