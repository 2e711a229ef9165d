"""The model card."""

from pathlib import Path

import jinja2
from huggingface_hub import ModelCardData

from surglavi_hf._files import write_text
from surglavi_hf._surgclip.configuration import SurgCLIPConfig


def write_card(path: Path, config: SurgCLIPConfig, parameters: int) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("surglavi_hf.cards", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("surgclip.md.jinja")
    body = template.render(config=config, provenance=config.provenance or {}, parameters=parameters)
    data = ModelCardData(library_name="transformers", tags=["medical", "surgery", "video", "surgclip", "surglavi-hf"])
    write_text(path, f"---\n{data.to_yaml(line_break=chr(10))}\n---\n\n{body.strip()}\n")
