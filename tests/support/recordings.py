"""Recordings as operating rooms make them: cropped, wrapped in DICOM, with several tracks or a miswired lead."""

import struct

import av
import numpy as np
import pydicom
from pydicom.encaps import encapsulate
from pydicom.uid import MPEG4HP41, VideoEndoscopicImageStorage

from tests.support import stamped

PATIENT = {"PatientName": "Quillfeather^Odalys", "PatientID": "MRN55500917", "PatientBirthDate": "19570412"}
SMALL = {"rate": 5, "size": (96, 72)}
RATE = 16_000


def write_pictures(path, pictures, sounds=(), rate=5, rotation=0):
    """`sounds` has the samples of each track, as (channels, count) at 16 kHz."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", rate=rate, options={"preset": "ultrafast"})
        video.height, video.width = pictures[0].shape[:2]
        if rotation:
            video.set_display_rotation(rotation)
        layouts = [{1: "mono", 2: "stereo", 6: "5.1"}[len(samples)] for samples in sounds]
        codec, options = ("pcm_s16le", {}) if "5.1" in layouts else ("aac", {"aac_coder": "fast"})
        tracks = [container.add_stream(codec, RATE, options, layout=layout) for layout in layouts]
        for picture in pictures:
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))
        container.mux(video.encode())
        for track, samples, layout in zip(tracks, sounds, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), "fltp", layout)
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*track.encode(frame), *track.encode()])
    return path


def stamped_pictures(seconds, first=0, size=(96, 72)):
    return [stamped.draw(first + time, *size) for time in range(0, round(seconds * 1000), 200)]


def tone(hertz, seconds):
    return 0.3 * np.sin(np.arange(round(seconds * RATE)) * 2 * np.pi * hertz / RATE)


def pitch(samples):
    return round(np.argmax(abs(np.fft.rfft(samples))) * RATE / len(samples), -1)


def write_with_hidden_margin(path, seconds=2, margin=(8, 20, 0, 12), rotation=0):
    """A MOV whose clean aperture shows 96x72 stamped pixels. The margin is left, top, right and bottom, and white."""
    left, top, right, bottom = margin
    turned = [np.rot90(picture, -rotation // 90) for picture in stamped_pictures(seconds)]
    height, width = turned[0].shape[:2]
    padded = [np.pad(picture, ((top, bottom), (left, right), (0, 0)), constant_values=255) for picture in turned]
    data = bytearray(write_pictures(path, padded, rotation=rotation).read_bytes())
    box = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, left - right, 2, top - bottom, 2)
    at = data.rindex(b"moov")  # it follows the frames, so growing it moves none of them
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(name, at)
        (size,) = struct.unpack_from(">I", data, at - 4)
        struct.pack_into(">I", data, at - 4, size + len(box))
    data[at - 4 + size : at - 4 + size] = box
    path.write_bytes(data)
    return path


def dicom_dataset(syntax=MPEG4HP41, **fields):
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID, dataset.SOPInstanceUID = VideoEndoscopicImageStorage, "2.25.1"
    dataset.update(PATIENT | fields)
    return dataset


def wrap_in_dicom(video, path, fragments=1, **fields):
    """Moves the video into a DICOM file with a patient's details."""
    dataset = dicom_dataset(**fields)
    dataset.PixelData = encapsulate([video.read_bytes()], fragments_per_frame=fragments, has_bot=False)
    dataset.save_as(path, enforce_file_format=True)
    video.unlink()
    return path


def write_dicom_frames(path, pixels, interpretation="RGB", **fields):
    dataset = dicom_dataset(pydicom.uid.ExplicitVRLittleEndian, **fields)
    dataset.set_pixel_data(pixels, interpretation, 8 * pixels.itemsize)
    dataset.save_as(path, enforce_file_format=True)
    return path
