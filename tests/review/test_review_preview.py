"""The parts of a video that the review page plays."""

import io

import av
import numpy as np
import pytest

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.preview import PART, preview_part
from surglavi_hf._media.timeline import read_timeline
from tests.support import stamped


def decoded(part):
    with av.open(io.BytesIO(part)) as container:
        assert [stream.codec_context.name for stream in container.streams] == ["h264", "aac"]
        frames = list(container.decode())
    pictures = [frame.to_ndarray(format="rgb24") for frame in frames if isinstance(frame, av.VideoFrame)]
    return pictures, np.concatenate([frame.to_ndarray()[0] for frame in frames if isinstance(frame, av.AudioFrame)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", {}), ("a.mpg", {"codec": "mpeg2video", "options": stamped.MPEG, "start": 3})]
)
def test_a_part_has_the_pictures_and_the_sound_of_its_time(tmp_path, name, codec):
    """On the tone of a.mpg, the default AAC coder of av 19 loops for ever."""
    path = tmp_path / name
    truth = stamped.write(path, seconds=10, size=(160, 96), audio_delay=6, **codec)
    pictures, sound = decoded(preview_part(path, read_timeline(path), 1, []))
    times = [(PART + index * 1000 // 15) / 1000 for index in range(72)]
    assert list(map(stamped.read_stamp, pictures)) == [stamped.expected_stamp(truth, time) for time in times]
    assert len(sound) == 16 * PART
    assert np.argmax(abs(sound) > 0.1) / 16 == pytest.approx(6000 - PART, abs=40)
    assert abs(sound[-100:]).max() > 0.1


def test_a_part_is_masked_and_a_mute_video_gets_silence(tmp_path):
    path = tmp_path / "a.mp4"
    stamped.write(path, seconds=2, size=(160, 96), audio_delay=None)
    timeline = read_timeline(path)
    pictures, sound = decoded(preview_part(path, timeline, 0, [(0, 0, 0.5, 1)]))
    assert pictures[0][:, :76].max() < 20 < pictures[0][:, 84:].mean()
    assert not sound.any()
    with pytest.raises(SurgLaViError, match="ends at 2 s"):
        preview_part(path, timeline, 1, [])
