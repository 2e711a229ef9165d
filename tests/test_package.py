import fnmatch
import tomllib

import surglavi_hf
from tests.support.inputs import ROOT


def test_the_wheel_takes_every_package_and_data_file():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {name: ROOT / setup["package-dir"].get(name, name.replace(".", "/")) for name in setup["packages"]}
    files = [path for top in setup["package-dir"].values() for path in (ROOT / top).rglob("*") if path.is_file()]
    for path in (path for path in files if path.suffix != ".pyc"):
        assert path.parent.resolve() in folders.values(), path
        assert any(fnmatch.fnmatch(path.name, pattern) for pattern in ["*.py", *setup["package-data"]["*"]]), path


def test_every_public_name_loads_and_is_documented():
    page = (ROOT / "docs/api.md").read_text()
    for name in set(surglavi_hf.__all__) - {"__version__"}:
        assert getattr(surglavi_hf, name).__doc__, name
        assert name in page, name
