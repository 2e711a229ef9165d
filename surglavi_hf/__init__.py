"""Turn narrated surgical video into training data on the Hugging Face Hub.

The names below are the whole public interface. Modules whose names start with an underscore are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._errors import require_extra as _require_extra
from surglavi_hf._version import VERSION as __version__

if TYPE_CHECKING:
    from surglavi_hf._release.with_frames import with_frames
    from surglavi_hf._surgclip.configuration import SurgCLIPConfig as SurgCLIPConfig
    from surglavi_hf._surgclip.modeling import SurgCLIPModel as SurgCLIPModel
    from surglavi_hf._surgclip.processing import SurgCLIPProcessor as SurgCLIPProcessor
    from surglavi_hf.loading_scripts._beta import SurgLaViBetaBuilder
    from surglavi_hf.loading_scripts._hierarchy import HierarchyBuilder
    from surglavi_hf.loading_scripts._windows import WindowsBuilder

__all__ = ["HierarchyBuilder", "SurgLaViBetaBuilder", "SurgLaViError", "WindowsBuilder", "__version__", "with_frames"]

# Imported at first use: `datasets` alone takes a second, which `--help` and the workers should not pay.
_HOMES = {
    "HierarchyBuilder": "loading_scripts._hierarchy",
    # These three need the `clip` extra, so they are not in __all__.
    "SurgCLIPConfig": "_surgclip.configuration",
    "SurgCLIPModel": "_surgclip.modeling",
    "SurgCLIPProcessor": "_surgclip.processing",
    "SurgLaViBetaBuilder": "loading_scripts._beta",
    "WindowsBuilder": "loading_scripts._windows",
    "with_frames": "_release.with_frames",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name.startswith("SurgCLIP"):
        _require_extra("clip", name, "torch", "transformers")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})
