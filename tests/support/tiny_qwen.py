"""Qwen2.5-VL's real classes with a few random weights, and a tokenizer of single bytes."""

import importlib
from importlib.resources import files
from importlib.util import find_spec

import pytest

from tests.support.inputs import ROOT

needs_train = pytest.mark.skipif(
    not all(map(find_spec, ["trl", "peft", "torchvision"])), reason="the train extra is not installed"
)
SPECIAL = ["endoftext", "im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]


def write_tiny_qwen(folder, real_image_id=False):
    """ms-swift takes for granted that the image token has its real id, which needs a vocabulary of that size."""
    import torch
    import transformers as hf
    from tokenizers.pre_tokenizers import ByteLevel

    special = [f"<|{name}|>" for name in SPECIAL]
    unused = [f"unused{number}" for number in range(151_655 - SPECIAL.index("image_pad") - 256) if real_image_id]
    vocabulary = {token: number for number, token in enumerate([*sorted(ByteLevel.alphabet()), *unused, *special])}
    ids = {name: vocabulary[f"<|{name}|>"] for name in SPECIAL}
    tokenizer = hf.Qwen2Tokenizer(vocab=vocabulary, merges=[], eos_token="<|im_end|>", extra_special_tokens=special[1:])
    hf.Qwen2_5_VLProcessor(
        image_processor=hf.Qwen2VLImageProcessor(),
        tokenizer=tokenizer,
        video_processor=hf.Qwen2VLVideoProcessor(),
        chat_template=(files("trl") / "chat_templates" / "qwen2_5_vl.jinja").read_text(),
    ).save_pretrained(folder)
    shared = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": 0.2}
    text = {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": len(vocabulary)}
    text |= {"bos_token_id": None, "eos_token_id": ids["im_end"], "pad_token_id": ids["endoftext"]}
    text["rope_parameters"] = {"rope_type": "default", "rope_theta": 10_000.0, "mrope_section": [2, 3, 3]}
    config = hf.Qwen2_5_VLConfig(
        text_config=shared | text,
        vision_config=shared | {"depth": 2, "num_heads": 2, "out_hidden_size": 32, "fullatt_block_indexes": [1]},
        image_token_id=ids["image_pad"],
        video_token_id=ids["video_pad"],
        vision_start_token_id=ids["vision_start"],
        vision_end_token_id=ids["vision_end"],
    )
    torch.manual_seed(0)
    hf.Qwen2_5_VLForConditionalGeneration(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_qwen(tmp_path_factory):
    return write_tiny_qwen(tmp_path_factory.mktemp("tiny-qwen"))


@pytest.fixture
def example(monkeypatch, tmp_path):
    """Imports a script of examples/qwen_vl, to run it in this process."""
    monkeypatch.syspath_prepend(ROOT / "examples" / "qwen_vl")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets-cache")
    return importlib.import_module
