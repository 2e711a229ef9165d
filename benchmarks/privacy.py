"""Rate the privacy screen on planted identifiers, and on real captions and frames that hold none.

    python benchmarks/privacy.py DATA [--beta RELEASE] [--captions N]

DATA is the test data folder (see docs/development.md). The identifiers are made up by Faker.
"""

import argparse
import csv
import io
import random
from collections import Counter, defaultdict
from pathlib import Path

from faker import Faker
from PIL import Image, ImageDraw, ImageFont, ImageOps

from surglavi_hf._models.readers import BertNames, Ocr
from surglavi_hf._models.vision import SigLip
from surglavi_hf._release.reader import open_release
from surglavi_hf._settings import VideoSettings
from surglavi_hf._stages.filters.scenes import SceneReader, scene_prompts
from surglavi_hf._stages.privacy.identifiers import find_identifiers, find_in_label, redact, replacements

LOCALES = ["en_US", "en_GB", "en_IN", "de_DE", "es_MX", "fr_FR", "it_IT", "pl_PL"]
SPOKEN = {
    "name": [
        "This is {first} {last}, who has had two attacks of pancreatitis.",
        "We dock the robot while Mrs. {last} is tilted head down.",
        "{first} {last} had an open repair before, hence these adhesions.",
        "As I promised {first} in clinic, we keep the incision small.",
        "The specimen is labelled for {first} {last} and sent fresh.",
    ],
    "date": ["She was born on {born:%B} {born.day}, {born.year}.", "Date of birth {born:%d/%m/%Y}, no allergies."],
    "record": ["The hospital number is {record}.", "For the log, this is {record}, second on the list."],
    "phone": ["Her daughter can be reached on {phone} after the case."],
}
LABELS = [
    "{last}_{first}_chole",
    "{first} {last} lap appy",
    "{LAST}^{FIRST}",
    "case_{record}",
    "hernia {born:%Y-%m-%d}",
]
OVERLAYS = ["{LAST}, {FIRST}", "{first} {last}", "Patient: {last} {first}", "ID {record}", "DOB {born:%d.%m.%Y}"]


def people(count, seed):
    Faker.seed(seed)
    fakers = [Faker(locale) for locale in LOCALES]
    for number in range(count):
        fake = fakers[number % len(fakers)]
        first, last = fake.first_name(), fake.last_name()
        yield {
            "first": first,
            "last": last,
            "FIRST": first.upper(),
            "LAST": last.upper(),
            "born": fake.date_object().replace(day=1 + number % 28, year=1935 + number % 60),
            "record": fake.bothify(["#######", "??######", "### ### ####"][number % 3]).upper(),
            "phone": fake.phone_number().partition("x")[0],
        }


def is_gone(template, person, cleaned):
    """Every part of what was planted, and not just one."""
    parts = [part for key, value in person.items() if "{" + key + "}" in template for part in str(value).split()]
    parts += [str(person["born"].year)] if "{born" in template else []
    return not any(part in cleaned for part in parts if len(part) > 2)


def with_overlay(path, text, chance):
    image = Image.open(path).convert("RGB")
    font = ImageFont.truetype(chance.choice(["DejaVuSans.ttf", "DejaVuSansMono.ttf"]), chance.randint(13, 24))
    place = chance.choice([((12, 10), "la"), ((image.width - 12, 10), "ra"), ((12, image.height - 10), "ld")])
    ImageDraw.Draw(image).text(place[0], text, chance.choice(["white", "yellow", "lime"]), font, place[1])
    image.save(file := io.BytesIO(), "JPEG", quality=60)
    return Image.open(file)


def with_inset(path, person, share, chance):
    image = Image.open(path).convert("RGB")
    inset = ImageOps.fit(Image.open(person).convert("RGB"), [round(side * share) for side in image.size])
    image.paste(
        inset, [chance.choice([8, whole - part - 8]) for whole, part in zip(image.size, inset.size, strict=True)]
    )
    return image


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--beta", type=Path, help="a β release, whose kept captions should raise no flag")
    parser.add_argument("--captions", type=int, help="take a random sample of so many")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="print what was missed or wrongly flagged")
    args = parser.parse_args()
    names, ocr, chance, results = BertNames(), Ocr(), random.Random(args.seed), defaultdict(Counter)

    def note(what, hit, text, wanted=True):
        results[what].update(hits=hit, all=1)
        if args.misses and hit != wanted:
            print(f"{what}: {text}")

    for person in people(40, args.seed):
        for kind, template in ((kind, template) for kind, templates in SPOKEN.items() for template in templates):
            text = template.format(**person)
            cleaned = redact(text, replacements(find_identifiers(text, names).items()))
            note(f"Narration, {kind}: wholly replaced", is_gone(template, person, cleaned), cleaned)
        for label in (template.format(**person) for template in LABELS):
            note("File names: flagged", bool(find_in_label(label, names)), label)

    with (args.data / "frames/labels.csv").open() as file:
        frames = [args.data / "frames" / row["file"] for row in csv.DictReader(file) if row["label"] == "surgical"]
    for number, (path, person) in enumerate(zip(frames, people(len(frames), args.seed + 1), strict=True)):
        planted = OVERLAYS[number % len(OVERLAYS)].format(**person)
        lines = [text for text, _ in ocr.read(with_overlay(path, planted, chance))]
        note("Overlays: flagged", any(find_in_label(text, names) for text in lines), (planted, lines))
        lines = [text for text, _ in ocr.read(Image.open(path).convert("RGB"))]
        note("The same frames without: flagged", any(find_in_label(text, names) for text in lines), lines, False)

    scenes = SceneReader(SigLip(VideoSettings().vision_model, list(scene_prompts())), reuse=False)

    def shows_someone(image):
        return scenes.kinds([image]) == ["person"] or scenes.has_inset_person(image)

    for person in sorted(args.data.glob("frames/other/person*")):
        note("People, filling the frame: flagged", shows_someone(Image.open(person).convert("RGB")), person.name)
        for share in (0.25, 0.15):
            image = with_inset(chance.choice(frames), person, share, chance)
            note(f"People, in an inset of {share:.0%} of the width: flagged", shows_someone(image), person.name)
    for path in frames:
        note("Surgical frames: flagged for a person", shows_someone(Image.open(path).convert("RGB")), path.name, False)

    if args.beta:
        release = open_release(args.beta)
        captions = [row["caption"] for split in release.splits("mixed") for row in release.rows("mixed", split)]
        for caption in chance.sample(captions, args.captions or len(captions)):
            note("Kept β captions: flagged", bool(found := find_identifiers(caption, names)), found, False)

    print("| What | Count | Share |\n|---|--:|--:|")
    for what, count in results.items():
        print(f"| {what} | {count['hits']:,} of {count['all']:,} | {count['hits'] / count['all']:.2%} |")


if __name__ == "__main__":
    main()
