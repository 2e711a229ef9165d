import pytest

from surglavi_hf import Release
from tests.support.remake import import_records


@pytest.fixture
def beta(beta_release):
    return Release.open(beta_release, progress=False)


@pytest.fixture
def records(tmp_path):
    """A windows release of imported records, from each video's split and answers."""
    return lambda name, videos, **settings: import_records(tmp_path, name, videos, **settings)
