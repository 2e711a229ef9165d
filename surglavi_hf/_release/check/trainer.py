"""What a model would be given, found by passing records through TRL's own collators."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from surglavi_hf._errors import SurgLaViError, require_extra
from surglavi_hf._release.check.trainer_rows import TrainerRow, rows_of_records, rows_of_release
from surglavi_hf._release.reader import StoredRelease
from surglavi_hf._sources.chat_jsonl import ChatRecord


@dataclass(frozen=True)
class TrainerFault:
    row: str
    message: str


@dataclass
class TrainerReport:
    """Counts are totals over the rows that were checked."""

    model: str
    trainer: str
    """With its version."""
    max_length: int | None
    rows: int = 0
    images: int = 0
    """That the rows name."""
    images_received: int = 0
    image_tokens: int = 0
    tokens: int = 0
    supervised_tokens: int = 0
    longest: int = 0
    """Tokens of the longest row, before any cut."""
    truncated_rows: int = 0
    rows_with_loss_on_prompt: int = 0
    faults: list[TrainerFault] = field(default_factory=list)


def check_trainer(
    source: StoredRelease | list[ChatRecord],
    model: str,
    *,
    config: str | None = None,
    max_length: int | None = None,
    max_pixels: int | None = None,
    limit: int | None = None,
) -> TrainerReport:
    """Only the model's processor is loaded, never its weights. With `limit`, rows are taken at even steps."""
    if any(value is not None and value < 1 for value in (max_length, max_pixels, limit)):
        raise SurgLaViError("The limits on length, pixels and rows must be 1 or more.")
    total, rows = rows_of_release(source, config) if isinstance(source, StoredRelease) else rows_of_records(source)
    require_extra("train", "Checking with a trainer", "torch", "torchvision", "transformers", "trl")
    from surglavi_hf._release.check.trainer_trl import TRAINER, Collator

    collator = Collator(model, max_pixels)
    report = TrainerReport(model, TRAINER, max_length)
    for row in _spread(rows, total, limit):
        report.rows += 1
        report.images += row.images
        try:
            example = row.load()
            whole = seen = collator.collate(example, None)
            report.longest = max(report.longest, whole.tokens)
            if max_length and whole.tokens > max_length:
                report.truncated_rows += 1
                seen = collator.collate(example, max_length)
        except SurgLaViError as error:
            report.faults.append(TrainerFault(row.name, str(error)))
            continue
        report.images_received += seen.images
        report.image_tokens += seen.image_tokens
        report.tokens += seen.tokens
        report.supervised_tokens += seen.supervised_tokens
        report.rows_with_loss_on_prompt += seen.has_loss_on_prompt
        cut = f"the limit of {max_length} tokens cuts this row of {whole.tokens}"
        if not row.images:
            fault = "blind: the record has no image"
        elif seen.images < row.images or not whole.image_tokens:
            fault = f"blind: the model receives {seen.images} of {row.images} images"
            fault += "" if "images" in example else ", since TRL looks only at a top-level `images` key"
        elif seen.image_tokens < whole.image_tokens:
            fault = f"blind: {cut} within its images"
        elif not row.answer.strip():
            fault = "unsupervised: the answer is empty"
        elif whole.tokens - seen.tokens >= collator.answer_tokens(example, row.answer):
            fault = f"unsupervised: {cut} before its answer"
        else:
            continue
        report.faults.append(TrainerFault(row.name, fault))
    return report


def _spread(rows: Iterator[TrainerRow], total: int, limit: int | None) -> Iterator[TrainerRow]:
    return islice(islice(rows, 0, None, max(1, total // limit)), limit) if limit else rows
