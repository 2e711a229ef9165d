import pytest

from tests.support.inputs import add_video, steady_cues


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def build(cli, out):
    def run(*arguments):
        result = cli("build", *arguments, "--out", out)
        assert result.status == 0, result.err
        return result.err

    return run


@pytest.fixture
def windows(build, tmp_path):
    """Builds one video, whose last window is silent. Calling it builds again."""
    add_video(tmp_path / "videos", "a.mp4", 45, steady_cues(30))

    def again(*options):
        return build("windows", tmp_path / "videos", "--workers", 1, *options)

    again()
    return again
