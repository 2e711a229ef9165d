"""Turn narrated surgical video into training data on the Hugging Face Hub.

The names below are the whole public interface. Modules whose names start with an underscore are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._version import VERSION as __version__

if TYPE_CHECKING:
    from surglavi_hf.loading_scripts._windows import WindowsBuilder

__all__ = ["SurgLaViError", "WindowsBuilder", "__version__"]

# Imported at first use: `datasets` alone takes a second, which `--help` and the workers should not pay.
_HOMES = {"WindowsBuilder": "loading_scripts._windows"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
