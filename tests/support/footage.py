"""Drawn footage that changes as filmed footage does, and the copies that people make of it."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from surglavi_hf._media.encode import write_video
from surglavi_hf._media.frames import play
from surglavi_hf._media.timeline import read_timeline
from surglavi_hf._records import Span
from tests.support.inputs import srt, steady_cues

_PARTS = ["artery", "vein", "duct", "nerve", "fascia", "bowel", "liver", "bladder", "tendon", "muscle", "ureter"]
_ACTIONS = ["clipped", "divided", "grasped", "lifted", "exposed", "sutured", "dissected", "retracted", "stapled"]


def texture(*seed, size=(160, 90)):
    coarse = np.random.default_rng(seed).integers(30, 220, (9, 16, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def scene(seed, time, size=(160, 90)):
    """One texture fades into the next every three seconds."""
    return Image.blend(
        texture(seed, time // 3000, size=size), texture(seed, time // 3000 + 1, size=size), time % 3000 / 3000
    )


def slide(text, size=(160, 90)):
    picture = Image.new("RGB", size, (24, 44, 84))
    ImageDraw.Draw(picture).text(
        (size[0] / 2, size[1] / 2), text, "white", ImageFont.load_default(size[1] // 14), anchor="mm"
    )
    return picture


def own_sentences(seed, count=40):
    choose = np.random.default_rng(seed).choice
    return [
        f"A {choose(_PARTS)} is {choose(_ACTIONS)} {choose(90) + 2} mm off the {choose(_PARTS)}, {choose(_ACTIONS)}."
        for _ in range(count)
    ]


def film(path, seed, seconds=60, texts=None):
    """With a transcript of its own, and the closing slide that all share."""
    times = range(0, seconds * 1000, 250)
    write_video(
        path, ((t, scene(seed, t) if t < seconds * 1000 - 8000 else slide("Thank you")) for t in times), seconds * 1000
    )
    path.with_suffix(".srt").write_text(srt(steady_cues(seconds, texts or own_sentences(seed))))
    return path


def with_logo(picture):
    picture = picture.copy()
    ImageDraw.Draw(picture).rectangle((0.78 * picture.width, 4, picture.width - 4, 0.22 * picture.height), "white")
    return picture


def copy(source, path, start=0, change=lambda picture: picture):
    timeline = read_timeline(source)
    frames = play(source, timeline, Span(start, timeline.info.duration))
    write_video(path, ((time - start, change(picture)) for time, picture in frames), timeline.info.duration - start)
    return path
