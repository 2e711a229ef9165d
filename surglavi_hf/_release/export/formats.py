"""The names of the export formats. The command line imports this, so it stays light."""

from typing import Literal

ExportFormat = Literal["opensurgery", "llamafactory", "trl", "axolotl", "qwen-vl"]
