"""The demo's input: four cartoon operations, drawn here. Three are narrated and one is silent, and all have labels."""

import csv
import io
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from surglavi_hf._files import write_text
from surglavi_hf._media.encode import write_video

_SIZE, _RATE = (384, 216), 5
_SLIDE, _STEP = 15, 8  # seconds
_STEPS = (
    "The grasper comes in from the left and lifts the {organ} to expose the {stalk}.",
    "A clip is placed across the {stalk}, close to the {organ}.",
    "The scissors divide the {stalk} beside the clip, and the stump stays dry.",
    "The {organ} is pulled free and withdrawn to the upper left.",
)
_PHASES = ("Exposure", "Clipping", "Division", "SpecimenRemoval")
LABELS = "labels.csv"
_END = _SLIDE + _STEP * len(_STEPS)
_STEEL = (205, 210, 218)


@dataclass(frozen=True)
class _Case:
    name: str
    suffix: str | None
    """Of its transcript."""
    procedure: str
    organ: str
    stalk: str
    colour: tuple[int, int, int]
    place: tuple[int, int]


_CASES = (
    _Case("gallbladder_1", ".srt", "Cholecystectomy", "gallbladder", "cystic duct", (110, 160, 90), (150, 100)),
    _Case("gallbladder_2", ".vtt", "Cholecystectomy", "green fundus", "cystic artery", (70, 135, 110), (190, 130)),
    _Case("appendix_1", ".csv", "Appendectomy", "appendix", "mesoappendix", (235, 170, 150), (120, 140)),
    _Case("appendix_silent", None, "Appendectomy", "appendix", "mesoappendix", (225, 190, 120), (170, 95)),
)


def write_sample(folder: Path) -> Path:
    for case in _CASES:
        if not (folder / f"{case.name}.mp4").exists():
            write_video(folder / f"{case.name}.mp4", _pictures(case), _END * 1000 + 4000)
        if case.suffix:
            write_text(folder / f"{case.name}{case.suffix}", _transcript(case))
    write_text(folder / LABELS, "".join(["video,start,end,phase,instrument,verb,target\n", *map(_labels, _CASES)]))
    rows = [f"{case.name}.mp4,A drawn {case.procedure.lower()},{case.procedure}\n" for case in _CASES]
    write_text(folder / "videos.csv", "".join(["file,title,procedure\n", *rows]))
    return folder


def _labels(case: _Case) -> str:
    """The grasper stays in view throughout, while the other instruments come and go."""
    acts = [
        (0, 3, "grasper", "retract", case.organ),
        (1, 2, "clipper", "clip", case.stalk),
        (2, 3, "scissors", "cut", case.stalk),
        (3, 4, "grasper", "remove", case.organ),
    ]
    rows = [(index, index + 1, f"{phase},,,") for index, phase in enumerate(_PHASES)]
    rows += [(first, last, ",".join(["", *act])) for first, last, *act in acts]
    return "".join(f"{case.name},{_SLIDE + a * _STEP},{_SLIDE + b * _STEP},{cells}\n" for a, b, cells in rows)


def _transcript(case: _Case) -> str:
    cues = [(1, 4, "Hello, and welcome to this drawn operation.")]
    for index, step in enumerate(_STEPS):
        start = _SLIDE + index * _STEP
        cues.append((start + 1, start + _STEP - 1, step.format(organ=case.organ, stalk=case.stalk)))
    cues.append((_END + 1, _END + 3, "Thank you for watching, and send us your questions."))
    if case.suffix == ".csv":
        file = io.StringIO()
        csv.writer(file, lineterminator="\n").writerows([("start", "end", "text"), *cues])
        return file.getvalue()
    header, mark = ("WEBVTT\n\n", ".") if case.suffix == ".vtt" else ("", ",")
    return header + "".join(
        f"{number}\n00:00:{start:02}{mark}000 --> 00:00:{end:02}{mark}000\n{text}\n\n"
        for number, (start, end, text) in enumerate(cues, 1)
    )


def _pictures(case: _Case) -> Iterator[tuple[int, Image.Image]]:
    tissue, opening, closing = _tissue(case.name), _slide(case.procedure), _slide("Thank you")
    for number in range((_END + 4) * _RATE):
        time = number / _RATE
        picture = opening if time < _SLIDE else closing if time >= _END else None
        yield round(time * 1000), picture or _scene(case, tissue, (time - _SLIDE) / _STEP)


def _slide(title: str) -> Image.Image:
    picture = Image.new("RGB", _SIZE, (24, 44, 84))
    ImageDraw.Draw(picture).text((192, 108), title, "white", ImageFont.load_default(30), anchor="mm")
    return picture


def _tissue(seed: str) -> Image.Image:
    chance, picture = random.Random(seed), Image.new("RGB", _SIZE, (150, 55, 55))
    draw = ImageDraw.Draw(picture)
    for _ in range(60):
        x, y = chance.randrange(_SIZE[0]), chance.randrange(_SIZE[1])
        shade = chance.randrange(-45, 70)
        draw.circle((x, y), chance.randrange(8, 40), (165 + shade, 70 + shade, 62 + shade // 2))
    return picture.filter(ImageFilter.GaussianBlur(5))


def _scene(case: _Case, tissue: Image.Image, steps: float) -> Image.Image:
    """The operation after this many steps, a fraction included."""
    lift, clip, cut, pull = (min(1, max(0, 2 * (steps - index))) for index in range(len(_STEPS)))
    x, y = case.place[0] - 110 * pull, case.place[1] - 25 * lift - 70 * pull
    root = (case.place[0] + 150, case.place[1] + 45)
    site = (case.place[0] + 85, case.place[1] + 15)
    picture = tissue.copy()
    draw = ImageDraw.Draw(picture)
    draw.line([root, site], (230, 205, 150), 11)
    draw.line([(x, y), site if cut < 1 else (x + 65, y + 30)], (230, 205, 150), 11)
    draw.ellipse((x - 52, y - 30, x + 52, y + 30), case.colour, (50, 40, 40))
    _instrument(draw, (-20, 10), (x - 40, y - 10), lift)
    if clip == 1:
        draw.line([(site[0] + 16, site[1] - 8), (site[0] + 6, site[1] + 19)], "white", 5)
    if 1 <= steps < 3:
        _instrument(draw, (404, 20), site, math.sin(math.pi * (steps % 1)))
    return picture


def _instrument(
    draw: ImageDraw.ImageDraw, port: tuple[float, float], target: tuple[float, float], reach: float
) -> None:
    def along(share: float) -> tuple[float, float]:
        return port[0] + (target[0] - port[0]) * share, port[1] + (target[1] - port[1]) * share

    hinge, tip = along(max(0, reach - 0.14)), along(reach)
    draw.line([port, hinge], (40, 40, 46), 12)
    for side in (-1, 1):
        draw.line([hinge, (tip[0], tip[1] + side * (12 - 9 * reach))], _STEEL, 5)
