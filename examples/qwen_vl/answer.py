"""Answer a release's questions, and write the file that `surglavi-hf score` reads.

python answer.py adapter RELEASE --out predictions.jsonl
surglavi-hf score RELEASE predictions.jsonl
"""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path

from captioner import Captioner
from rows import load_rows
from tqdm import tqdm


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("adapter", type=Path)
    parser.add_argument("data", help="A release that was built with --questions, here or on the Hub.")
    parser.add_argument("--out", type=Path, required=True, help="A new .jsonl file.")
    parser.add_argument("--split", default="validation")
    parser.add_argument("--base", action="store_true", help="Answer without the adapter, for comparison.")
    parser.add_argument("--max_new_tokens", type=int, default=64)
    options = parser.parse_args(arguments)
    if options.out.exists():
        parser.error(f"{options.out} exists already.")
    splits = load_rows(options.data, None, "qa")
    if options.split not in splits:
        parser.error(f"{options.data} has questions only in {', '.join(splits)}.")

    captioner = Captioner(options.adapter, options.max_new_tokens)
    rows = splits[options.split]
    with captioner.model.disable_adapter() if options.base else nullcontext():
        lines = [
            json.dumps({"id": name, "prediction": captioner(row["prompt"], row["images"])}) + "\n"
            for name, row in zip(rows.with_format(None)["id"], tqdm(rows), strict=True)
        ]
    options.out.parent.mkdir(parents=True, exist_ok=True)
    options.out.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
