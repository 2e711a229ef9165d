"""From the corpus at the end of the flow to the manifest and rows of its release."""

from collections.abc import Iterator

from surglavi_hf._build.corrections import originals_of
from surglavi_hf._build.flow import Recipe
from surglavi_hf._build.media_extras import source_files
from surglavi_hf._build.protection import summarise_flags
from surglavi_hf._records import Corpus, Video
from surglavi_hf._release.draft import Draft, Row, count_reasons
from surglavi_hf._release.manifest import Manifest, VideoEntry
from surglavi_hf._release.review_folder import Review
from surglavi_hf._release.review_tally import tally_review
from surglavi_hf._reporter import Reporter


def lay_out(corpus: Corpus, recipe: Recipe, review: Review, reporter: Reporter) -> Draft:
    def rows(config: str, split: str) -> Iterator[Row]:
        for video in corpus.videos:
            if video.split == split:
                yield from recipe.layout.config(config).rows(video)

    models = {role: model for video in corpus.videos for role, model in video.models.items()} | dict(corpus.models)
    manifest = Manifest(
        kind=recipe.layout.kind,
        origin=recipe.origin,
        license=recipe.license,
        settings={**recipe.settings, **corpus.settings},
        models=dict(sorted(models.items())),
        made_by=dict(corpus.made_by),
        dropped=dict.fromkeys(map(str, recipe.funnel), 0),
        counts=dict(corpus.counts),
        screen=summarise_flags(corpus, reporter) if recipe.settings.get("screen") else None,
        review=tally_review(review, (segment for video in corpus.videos for segment in video.segments), reporter),
        videos=list(map(_entry, corpus.videos)),
    )
    copies = source_files({video.id: video.source_copy for video in corpus.videos if video.source_copy})
    flags = [flag for video in corpus.videos for flag in video.flags]
    return Draft(manifest, recipe.layout, rows, list(corpus.failures), copies, flags, originals_of(corpus))


def _entry(video: Video) -> VideoEntry:
    return VideoEntry(
        id=video.id,
        youtube_id=video.youtube_id,
        split=video.split,
        group=video.group_number,
        sha256=video.digest or None,
        rows=len(video.kept),
        dropped=count_reasons(segment.reason for segment in video.segments),
        sentences_removed=count_reasons(sentence.reason for sentence in video.sentences),
        masks=list(video.edits.masks),
    )
