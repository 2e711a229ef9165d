"""The rows that train.py, score.py and answer.py read."""

from pathlib import Path

from datasets import DatasetDict, config, load_dataset
from transformers.image_utils import load_image


def load_rows(data: str, most_images: int | None, name: str | None = None) -> DatasetDict:
    """From a chat config of a release, here or on the Hub, or from an export in the trl format."""
    config.HF_UPDATE_DOWNLOAD_COUNTS = False  # or loading a local folder pings a counter
    if (Path(data) / "train.jsonl").is_file():
        names = {"train": "train.jsonl", "validation": "val.jsonl"}
        files = {split: str(Path(data, name)) for split, name in names.items() if Path(data, name).is_file()}
        splits = load_dataset("json", data_files=files)
    else:
        splits = load_dataset(data, name)
    columns = ["prompt", "completion", "images"]
    present = next(iter(splits.values())).column_names
    if not set(columns) <= set(present):
        raise SystemExit(f"{data} has no prompt, completion and images. Use `surglavi-hf export --format trl` first.")
    if "question" in present:  # an answer is true of all its frames, and some prompts list their times
        most_images = None

    def prepare(batch: dict) -> dict:
        images = [[picture(image) for image in evenly(row, most_images or len(row))] for row in batch["images"]]
        prompts = [with_placeholders(prompt, len(row)) for prompt, row in zip(batch["prompt"], images, strict=True)]
        return {"prompt": prompts, "completion": batch["completion"], "images": images}

    def picture(image):
        return load_image(str(Path(data, image))) if isinstance(image, str) else image

    return splits.select_columns([name for name in ("id", *columns) if name in present]).with_transform(prepare)


def evenly(items: list, most: int) -> list:
    count = min(most, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def with_placeholders(prompt: list[dict], count: int) -> list[dict]:
    *earlier, user = prompt
    texts = [part for part in user["content"] if part["type"] == "text"]
    return [*earlier, {"role": "user", "content": [{"type": "image"} for _ in range(count)] + texts}]
