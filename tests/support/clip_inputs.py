"""Tiny real models, and a release of drawn clips that they can learn."""

import os
import random
import re

import pytest
from PIL import Image, ImageDraw

from surglavi_hf._cli.main import main
from surglavi_hf._media.encode import write_video
from tests.support.beta import write_database

needs_models = pytest.mark.skipif(
    not os.environ.get("SURGLAVI_TEST_CLIP_MODELS"),
    reason="downloads full-size models; set SURGLAVI_TEST_CLIP_MODELS=1",
)

# The last two show the same four pictures, in opposite order. A model that takes four frames sees each of them once.
SCENES = {
    "a red square rests": ("red", 0),
    "a green square rests": ("lime", 0),
    "a blue square rests": ("blue", 0),
    "a yellow square rests": ("yellow", 0),
    "a white square moves right": ("white", 1),
    "a white square moves left": ("white", -1),
}
_WORDS = sorted({word for text in SCENES for word in text.split()} | {"then", "um"})
_SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}


def picture(colour, place=0.5, top=8):
    image = Image.new("RGB", (32, 32), (30, 30, 30))
    left = round(20 * place)
    ImageDraw.Draw(image).rectangle((left, top, left + 11, top + 13), colour)
    return image


def drawn_release(folder, videos=12):
    """Each video has two rounds of all scenes, 2 s each, in its own order. Returns the release and the videos."""
    rows, captions = [], []
    for number in range(videos):
        chance = random.Random(number)
        texts, pictures = chance.sample(2 * list(SCENES), 2 * len(SCENES)), []
        for index, text in enumerate(texts):
            (colour, way), top, rest = SCENES[text], chance.randint(4, 14), chance.random()
            places = [step / 3 if way else rest for step in range(4)][:: way or 1]
            pictures += [(2000 * index + 500 * step, picture(colour, at, top)) for step, at in enumerate(places)]
            captions.append((number, 1, 2 * index, 2 * index + 2, 1, 1, f"um {text}", text))
        captions.append((number, 2, 0, 4, 1, 1, "um", f"{texts[0]} then {texts[1]}"))
        captions.append((number, 1, 0.5, 1.5, 1, 0, "um um", None))
        write_video(folder / "videos" / f"case{number}.mp4", pictures, 2000 * len(texts), quick_seeking=True)
        rows.append(
            (number, f"Case {number}", f"case{number}", f"drawn_{number:05}", 2 * len(texts), "Drawing", "", "")
        )
    database = write_database(folder / "drawn.db", rows, captions)
    assert main(["build", "beta", str(database), "--out", str(folder / "release"), "--val-fraction", "0.25"]) == 0
    return folder / "release", folder / "videos"


def bert_tokenizer():
    from transformers import BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS]
    return BertTokenizer({word: index for index, word in enumerate(words)})


def bert_config(dropout=0.0):
    from transformers import BertConfig

    drops = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": dropout}
    sizes = {"vocab_size": len(_WORDS) + 5, "num_hidden_layers": 1, "max_position_embeddings": 20}
    return BertConfig(initializer_range=0.2, **sizes, **_SMALL, **drops)


def starting_models(folder, dropout=0.1):
    """A ViT and a BERT with random weights, as the flags that name them."""
    import torch
    from transformers import BertModel, ViTConfig, ViTModel

    torch.manual_seed(0)
    shape = {"image_size": 32, "patch_size": 8, "num_hidden_layers": 2, "layer_norm_eps": 1e-6}
    vit = ViTModel(ViTConfig(initializer_range=0.1, **shape, **_SMALL))
    vit.embeddings.position_embeddings.data.normal_()  # as strong as the patches, so that it can tell places apart
    vit.save_pretrained(folder / "vit")
    BertModel(bert_config(dropout)).save_pretrained(folder / "bert")
    bert_tokenizer().save_pretrained(folder / "bert")
    return ["--vision-model", folder / "vit", "--text-model", folder / "bert"]


def small_surgclip(form="timesformer", dropout=0.0):
    import torch

    from surglavi_hf._surgclip.configuration import SurgCLIPConfig
    from surglavi_hf._surgclip.modeling import SurgCLIPModel
    from surglavi_hf._surgclip.processing import SurgCLIPProcessor

    torch.manual_seed(0)
    shape = {"image_size": 32, "patch_size": 8, "num_frames": 4, "num_hidden_layers": 2, "projection_dim": 16}
    rest = {"vision_form": form, "drop_path_rate": dropout, "text_config": bert_config(dropout)}
    config = SurgCLIPConfig(initializer_range=0.1, **shape, **rest, **_SMALL)
    return SurgCLIPModel(config).eval(), SurgCLIPProcessor(bert_tokenizer(), 32, 20)


def save_small_model(folder, kind="surgclip"):
    import torch
    import transformers

    torch.manual_seed(0)
    vision = {"image_size": 32, "patch_size": 8, "num_hidden_layers": 1, **_SMALL}
    text = {"vocab_size": len(_WORDS) + 5, "num_hidden_layers": 1, "max_position_embeddings": 20, **_SMALL}
    text |= {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    if kind == "surgclip":
        parts = small_surgclip()
    elif kind == "clip":
        config = transformers.CLIPConfig(text_config=text, vision_config=vision, projection_dim=16)
        images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
        parts = transformers.CLIPModel(config), transformers.CLIPProcessor(images, bert_tokenizer())
    elif kind == "siglip2":
        config = transformers.Siglip2Config(text_config=text, vision_config=vision | {"num_patches": 16})
        images = transformers.Siglip2ImageProcessorPil(patch_size=8, max_num_patches=16)
        parts = transformers.Siglip2Model(config), transformers.Siglip2Processor(images, bert_tokenizer())
    else:
        config = transformers.SiglipConfig(text_config=text, vision_config=vision)
        images = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
        parts = transformers.SiglipModel(config), transformers.SiglipProcessor(images, bert_tokenizer())
    for part in parts:
        part.save_pretrained(folder)
    return folder


def one_line(text):
    return re.sub(r"\s+", " ", text)
