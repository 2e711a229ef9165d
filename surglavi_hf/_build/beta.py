"""From the SurgLaVi-β database to the draft of its release."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._build.beta_split import group_uploads, split_groups
from surglavi_hf._sources.locate import VideoFinder
from surglavi_hf._records import Clip, Failure, Reason, Sentence
from surglavi_hf._release.draft import Draft, Row, count_reasons
from surglavi_hf._release.manifest import Manifest, VideoEntry
from surglavi_hf._release.review_folder import Review
from surglavi_hf._release.review_tally import ReviewTally
from surglavi_hf._release.rows import clip_rows, sentence_rows
from surglavi_hf._release.schema import hierarchy_configs
from surglavi_hf._release.splits import VALIDATION
from surglavi_hf._reporter import Reporter
from surglavi_hf._settings import BETA_LICENSE, BetaSettings
from surglavi_hf._sources.beta import BetaVideo, read_database, read_id_list
from surglavi_hf._sources.folder import list_files
from surglavi_hf._stages.decisions import decided_clip
from surglavi_hf._stages.cut.parents import link_parents
from surglavi_hf._stages.speech.sentences import sentences_from_cues
from surglavi_hf._sources.transcripts.read import read_cues

_CLEANING = str.maketrans("-/", "  ", ",.'!?\"()*#:;~")


@dataclass(frozen=True)
class BetaFiles:
    database: Path
    videos: Path | None = None
    only_available: bool = False
    transcripts: Path | None = None
    exclude: Path | None = None


def draft_beta(files: BetaFiles, settings: BetaSettings, review: Review, reporter: Reporter) -> Draft:
    everything, counts = read_database(files.database)
    # Drawn before any option applies, so that two labs agree on every video that they both take.
    groups = group_uploads(everything)
    splits = split_groups(everything, groups, settings)
    videos = _select(everything, files, settings, reporter)
    counts["videos_not_selected"] = len(everything) - len(videos)
    tally = ReviewTally(review)
    for video in videos:
        counts.update(_count_repeats(video.clips))
        clips = _apply_options(video.clips, settings)
        tally.see((clip.id, clip.caption or clip.narration) for clip in clips)
        duration = round(video.duration * 1000) if video.duration else None
        video.clips = link_parents([decided_clip(clip, review.rows.get(clip.id), duration) for clip in clips])
    numbers = {key: number for number, key in enumerate(dict.fromkeys(groups[video.key] for video in videos), 1)}
    entries = {
        video.name: VideoEntry(
            id=video.name,
            youtube_id=video.youtube_id,
            split=splits[video.key],
            group=numbers[groups[video.key]],
            rows=_kept(video),
            dropped=count_reasons(clip.reason for clip in video.clips),
        )
        for video in videos
    }
    if settings.val_fraction and not any(entry.rows for entry in entries.values() if entry.split == VALIDATION):
        reporter.warn("There is no validation split: none of these videos is in that of the whole database.")
    failures: list[Failure] = []
    sentences = _read_transcripts(files.transcripts, videos, failures, reporter) if files.transcripts else {}

    def rows(config: str, split: str) -> Iterator[Row]:
        for video in (video for video in videos if splits[video.key] == split):
            about = _about(video, entries[video.name])
            if config == "videos":
                yield about
            elif config == "sentences":
                yield from sentence_rows(video.name, sentences.get(video.name, []))
            else:
                yield from clip_rows(config, video.clips, about)

    manifest = Manifest(
        kind="hierarchy",
        origin="surglavi-beta",
        license=BETA_LICENSE,
        settings=settings.model_dump(mode="json"),
        counts=dict(counts),
        review=tally.finish(reporter),
        videos=list(entries.values()),
    )
    return Draft(manifest, hierarchy_configs(), rows, failures)


def clean_caption(text: str) -> str:
    """The default cleaning of the authors' loader."""
    return " ".join(text.replace("The surgeon", "").lower().translate(_CLEANING).split())


def _kept(video: BetaVideo) -> int:
    return sum(not clip.reason for clip in video.clips)


def _select(videos: list[BetaVideo], files: BetaFiles, settings: BetaSettings, reporter: Reporter) -> list[BetaVideo]:
    chosen = _matching(videos, videos, "specialty", settings.specialty)
    chosen = _matching(chosen, videos, "procedure_type", settings.procedure)
    if files.exclude:
        listed = read_id_list(files.exclude)
        excluded = {video.key for video in videos if video.youtube_id in listed or video.name in listed}
        (reporter.note if excluded else reporter.warn)(f"{files.exclude.name} excludes {len(excluded):,} videos.")
        chosen = [video for video in chosen if video.key not in excluded]
    if files.videos:
        finder = VideoFinder(files.videos)
        present = [video for video in chosen if finder.find(video.name, video.youtube_id)]
        have, need = ([rows for video in some if (rows := _kept(video))] for some in (present, chosen))
        reporter.note(
            f"{files.videos} has {len(have):,} of the {len(need):,} videos, for {sum(have):,} of {sum(need):,} rows."
        )
        chosen = present if files.only_available else chosen
    return chosen


def _matching(videos: list[BetaVideo], known: list[BetaVideo], column: str, wanted: Collection[str]) -> list[BetaVideo]:
    """A video with "appendectomy, cholecystectomy" counts as either."""

    def names(video: BetaVideo) -> set[str]:
        value = (getattr(video, column) or "").casefold()
        return {value, *re.split(r"\s*[,;]\s*", value)} - {""}

    folded = {name.strip().casefold() for name in wanted}
    counts = Counter(name for video in known for name in names(video))
    if unknown := sorted(folded - set(counts)):
        commonest = "; ".join(name for name, _ in counts.most_common(15)) or "none is given"
        raise SurgLaViError(f"No video has the {column} {unknown[0]!r}. The commonest in this database: {commonest}.")
    return [video for video in videos if names(video) & folded] if folded else videos


def _count_repeats(clips: Sequence[Clip]) -> dict[str, int]:
    kept = [clip for clip in clips if not clip.reason]
    return {
        "repeated_spans": len(kept) - len({(clip.level, clip.span) for clip in kept}),
        "repeated_spans_and_captions": len(kept) - len({(clip.level, clip.span, clip.caption) for clip in kept}),
    }


def _apply_options(clips: Sequence[Clip], settings: BetaSettings) -> list[Clip]:
    shortest, longest = (settings.min_duration or 0) * 1000, (settings.max_duration or float("inf")) * 1000
    result, seen = [], set()
    for clip in clips:
        if not clip.reason and not shortest <= clip.span.length <= longest:
            clip = replace(clip, reason=Reason.DURATION)
        if not clip.reason and settings.drop_repeats:
            clip = replace(clip, reason=Reason.REPEAT) if (clip.level, clip.span) in seen else clip
            seen.add((clip.level, clip.span))
        if clip.caption and settings.clean_text:
            clip = replace(clip, caption=clean_caption(clip.caption))
        result.append(clip)
    return result


def _read_transcripts(
    folder: Path, videos: Sequence[BetaVideo], failures: list[Failure], reporter: Reporter
) -> dict[str, list[Sentence]]:
    paths = {path.stem: path for path in list_files(folder) if path.suffix.lower() == ".json"}
    matched = {v.name: path for v in videos if (path := paths.get(v.youtube_id or "") or paths.get(v.name))}
    if not matched:
        raise SurgLaViError(f"{folder} holds no JSON file named after one of the videos.")
    sentences = {}
    with reporter.task("Reading transcripts", len(matched)) as set_done:
        for done, (name, path) in enumerate(matched.items(), 1):
            try:
                sentences[name] = sentences_from_cues(read_cues(path), "whisper", "en")
            except SurgLaViError as error:
                failures.append(Failure(path.name, f"{error} Its clips are released, but not its sentences."))
            set_done(done)
    return sentences


def _about(video: BetaVideo, entry: VideoEntry) -> Row:
    return {
        "video": video.name,
        "youtube_id": video.youtube_id,
        "title": video.title,
        "procedure_type": video.procedure_type,
        "specialty": video.specialty,
        "subject": video.subject,
        "model_labelled": [],
        "duration": video.duration,
        "group_number": entry.group,
        "rows": entry.rows,
    }
