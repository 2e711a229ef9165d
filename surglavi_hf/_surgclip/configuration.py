"""The shape of a SurgCLIP model. The defaults are the paper's."""

from typing import Any

from transformers import AutoConfig, BertConfig, PreTrainedConfig

from surglavi_hf._errors import SurgLaViError

FORMAT_VERSION = 1
VISION_FORMS = ("timesformer", "published")


class SurgCLIPConfig(PreTrainedConfig):
    """`vision_form` is "timesformer", or "published" for the variant that the authors' weights were trained in."""

    model_type = "surgclip"
    sub_configs_defaults = {"text_config": BertConfig}  # noqa: RUF012

    format_version: int = FORMAT_VERSION
    vision_form: str = "timesformer"
    image_size: int = 224
    patch_size: int = 16
    num_frames: int = 16
    hidden_size: int = 768
    intermediate_size: int = 3072
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    layer_norm_eps: float = 1e-6
    drop_path_rate: float = 0.1
    text_config: Any = None
    projection_dim: int = 256
    initial_temperature: float = 0.07
    initializer_range: float = 0.02
    provenance: dict[str, Any] | None = None
    """Where the weights come from, for the card."""

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.format_version > FORMAT_VERSION:
            raise SurgLaViError(f"The model has format {self.format_version}, from a newer surglavi-hf. Upgrade.")
        if self.vision_form not in VISION_FORMS:
            raise SurgLaViError(f"vision_form is {self.vision_form!r}, and must be {' or '.join(VISION_FORMS)}.")


AutoConfig.register(SurgCLIPConfig.model_type, SurgCLIPConfig, exist_ok=True)
