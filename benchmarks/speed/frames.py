"""The default windows' frames, as JPEG."""

import io
import subprocess
from dataclasses import replace
from statistics import geometric_mean

import numpy as np
from bench import Cost, row
from PIL import Image

RATE, SECONDS = 25, 120
TIMES = sorted({1000 * start + 1500 + 3000 * n for start in range(0, SECONDS - 14, 5) for n in range(5)})
SOURCES = [(720, 50, 3), (720, 250, 3), (1080, 50, 3), (1080, 250, 3), (720, 250, 0)]
SEEK_EVERY = 7  # one seek does not depend on another, so a sample is timed and scaled up


def numbers(times):
    return [time * RATE // 1000 for time in times]


def jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def ours():
    from surglavi_hf._media.frames import read_frames
    from surglavi_hf._media.picture import to_jpeg

    return lambda path, times: [j for _, j in sorted((t, to_jpeg(image, 90)) for t, image in read_frames(path, times))]


def torchcodec():
    from torchcodec.decoders import VideoDecoder

    def read(path, times):
        decoder = VideoDecoder(path, dimension_order="NHWC", num_ffmpeg_threads=1)
        return [jpeg(frame.numpy()) for frame in decoder.get_frames_at(numbers(times)).data]

    return read


def decord():
    from decord import VideoReader

    return lambda path, times: [*map(jpeg, VideoReader(str(path), num_threads=1).get_batch(numbers(times)).asnumpy())]


def ffmpeg():
    def read(path, times):
        chosen = numbers(times)  # its parser takes about a hundred terms at one depth
        select = "+".join(
            f"({'+'.join(f'eq(n,{n})' for n in chosen[at : at + 20])})" for at in range(0, len(chosen), 20)
        )
        options = ["-threads", "1", "-filter_threads", "1", "-i", path, "-vf", f"select='{select}'", "-vsync", "0"]
        output = ["-threads", "1", "-q:v", "2", "-frames:v", str(len(chosen)), "-f", "mjpeg", "-"]
        stream = subprocess.run(["ffmpeg", "-v", "error", *options, *output], capture_output=True, check=True).stdout
        return [b"\xff\xd8" + part for part in stream.split(b"\xff\xd8")[1:]]

    return read


def opencv(seek=False):
    import cv2

    cv2.setNumThreads(1)

    def read(path, times):
        capture, position, frames = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), 0, []
        for number in numbers(times):
            if seek:
                capture.set(cv2.CAP_PROP_POS_FRAMES, position := number)
            for _ in range(position, position := number + 1):
                capture.grab()
            frames.append(cv2.imencode(".jpg", capture.retrieve()[1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
        return frames

    return read


def seeking():
    read = opencv(seek=True)
    return lambda path, times: read(path, times[::SEEK_EVERY])


def difference(ours, theirs):
    """The largest mean difference between two frames, in levels of 255."""
    pairs = zip(ours, theirs, strict=True)
    return max(abs(np.subtract(*(Image.open(io.BytesIO(j)) for j in pair), dtype=np.int16)).mean() for pair in pairs)


def run(bench):
    peers, ratios = (torchcodec, decord, ffmpeg, opencv), []
    for height, gop, b_frames in SOURCES:
        source = bench.footage(height, gop, b_frames)
        heats, theirs = replace(bench, repeats=1).race(peers, source, TIMES)  # only the quickest goes on
        best = min(peers, key=lambda peer: heats[peer].cpu)
        costs, frames = bench.race((ours, best, seeking), source, TIMES)
        name = f"Window frames, {height}p, GOP {gop}" + ", no B-frames" * (not b_frames)
        others = ", ".join(f"{peer.__name__} {heats[peer].cpu:.1f}" for peer in peers if peer is not best)
        note = f"{others}; pixels differ from torchcodec's by {difference(frames[ours], theirs[torchcodec]):.2f}"
        row(name, best.__name__, costs[ours], costs[best], note)
        scale = len(TIMES) / len(frames[seeking])
        row(name, "OpenCV seeking", costs[ours], Cost(costs[seeking].cpu * scale, costs[seeking].wall * scale))
        ratios += [(costs[best].cpu / costs[ours].cpu, costs[best].wall / costs[ours].wall)] * bool(b_frames)
    cpu, wall = map(geometric_mean, zip(*ratios, strict=True))
    print(f"| Window frames, with B-frames | the best of each | | | {cpu:.2f} ({wall:.2f}) | geometric mean |")
