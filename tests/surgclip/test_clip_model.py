import importlib
import json
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch", reason="needs the clip extra")

import transformers  # noqa: E402
from huggingface_hub import hf_hub_download  # noqa: E402

from surglavi_hf import SurgLaViError  # noqa: E402
from surglavi_hf._surgclip.encoders import load_encoder  # noqa: E402
from surglavi_hf._surgclip.evaluation.prompts import built_in  # noqa: E402
from surglavi_hf._surgclip.loading import from_image_and_text_models, load_model  # noqa: E402
from surglavi_hf._surgclip.modeling import SurgCLIPModel  # noqa: E402
from surglavi_hf._surgclip.processing import SurgCLIPProcessor  # noqa: E402
from surglavi_hf._surgclip.published import TOKENIZER, load_published, published_name  # noqa: E402
from tests.support.clip_inputs import needs_models, picture, save_small_model, small_surgclip, starting_models  # noqa: E402
from tests.support.hub import TOKEN, Hub, HubHandler, serving  # noqa: E402


def pixels(frames=4, size=32):
    return torch.randn(2, frames, 3, size, size, generator=torch.Generator().manual_seed(frames))


def test_a_saved_model_and_processor_come_back_the_same_through_the_auto_classes(tmp_path):
    model, processor = small_surgclip("published")
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    again, its_processor = (
        transformers.AutoModel.from_pretrained(tmp_path),
        transformers.AutoProcessor.from_pretrained(tmp_path),
    )
    assert (type(again), type(its_processor)) == (SurgCLIPModel, SurgCLIPProcessor)
    clip, texts = [picture("red", n / 3).resize((80, 45)) for n in range(4)], ["a red square", "blue"]
    expected = model(**processor(videos=clip, text=texts)).logits_per_video
    assert expected.shape == (1, 2)
    assert torch.equal(again(**its_processor(videos=np.stack(clip)[None], text=texts)).logits_per_video, expected)
    assert "`published` form" in (tmp_path / "README.md").read_text()


def test_a_newer_or_incomplete_model_is_refused(tmp_path):
    from safetensors.torch import load_file, save_file

    save_small_model(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["temp"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(SurgLaViError, match=r"lacks 1 .* temp"):
        load_model(str(tmp_path))
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": config["format_version"] + 1}))
    with pytest.raises(SurgLaViError, match="newer"):
        load_model(str(tmp_path))


def test_text_has_no_separator_and_cannot_pose_as_a_special_token():
    tokenizer = (processor := small_surgclip()[1]).tokenizer
    tokens = processor.tokenize(["A red square", "red " * 50, "red [SEP] [PAD]"])
    assert tokenizer.convert_ids_to_tokens(tokens["input_ids"][0, :5]) == ["[CLS]", "a", "red", "square", "[PAD]"]
    assert tokens["attention_mask"].sum(1).tolist() == [4, 20, 8]
    assert tokenizer.sep_token_id not in tokens["input_ids"]


def test_it_starts_as_the_vit_and_the_bert(tmp_path):
    starting_models(tmp_path)
    model, processor = from_image_and_text_models(str(tmp_path / "vit"), str(tmp_path / "bert"), num_frames=4)
    frame, tokens = pixels(1), processor.tokenize(["a red square"])
    expected = transformers.ViTModel.from_pretrained(tmp_path / "vit")(frame[:, 0]).last_hidden_state
    torch.testing.assert_close(model.eval().video_encoder.tokens(frame)[:, :, 0], expected)
    expected = transformers.BertModel.from_pretrained(tmp_path / "bert")(**tokens).last_hidden_state
    torch.testing.assert_close(model.text_encoder(**tokens).last_hidden_state, expected)
    with pytest.raises(SurgLaViError, match="is a bert model"):
        from_image_and_text_models(str(tmp_path / "bert"), str(tmp_path / "bert"))


_STOCK_NAMES = [
    ("blocks.", "encoder.layer."),
    (".temporal_norm1", ".temporal_layernorm"),
    (".temporal_attn.qkv", ".temporal_attention.attention.qkv"),
    (".temporal_attn.proj", ".temporal_attention.output.dense"),
    (".temporal_fc", ".temporal_dense"),
    (".attn.qkv", ".attention.attention.qkv"),
    (".attn.proj", ".attention.output.dense"),
    (".norm1", ".layernorm_before"),
    (".norm2", ".layernorm_after"),
    (".fc1", ".intermediate.dense"),
    (".fc2", ".output.dense"),
    ("^norm.", "^layernorm."),
    ("cls_token", "embeddings.cls_token"),
    ("pos_embed", "embeddings.position_embeddings"),
    ("time_embed", "embeddings.time_embeddings"),
    ("patch_embed.", "embeddings.patch_embeddings.projection."),
]


@pytest.mark.parametrize(("form", "same"), [("timesformer", True), ("published", False)])
def test_only_the_timesformer_form_is_the_stock_timesformer(form, same):
    model = small_surgclip(form)[0]
    sizes = ["image_size", "patch_size", "num_frames", "hidden_size", "intermediate_size", "num_hidden_layers"]
    sizes = {name: getattr(model.config, name) for name in [*sizes, "num_attention_heads"]}
    stock, renamed = transformers.TimesformerModel(transformers.TimesformerConfig(**sizes)).eval(), {}
    for name, value in model.video_encoder.state_dict().items():
        name = f"^{name}"
        for ours, theirs in _STOCK_NAMES:
            name = name.replace(ours, theirs)
        if "pool_norm" not in name:
            renamed[name[1:]] = value
    stock.load_state_dict(renamed)
    tokens = model.video_encoder.tokens(pixels())
    ours = torch.cat([tokens[:, 0, :1], tokens[:, 1:].flatten(1, 2)], 1)
    assert torch.allclose(ours, stock(pixels()).last_hidden_state, atol=1e-5) == same


def test_the_published_form_ignores_its_class_token():
    model = small_surgclip("published")[0]
    before = model.get_video_features(pixels())
    model.video_encoder.cls_token.data.normal_()
    assert torch.equal(model.get_video_features(pixels()), before)
    assert (before.norm(dim=1) < 1).all()  # a mean of unit vectors, left as it is


class _RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_the_authors_file_loads_strictly_and_runs_no_code(tmp_path):
    model, path = small_surgclip("published")[0], tmp_path / "weights.pth"
    saved = {published_name(name): value + 1 for name, value in model.state_dict().items()}
    saved["vision_layernorm.weight"] = torch.ones(32)
    assert {"vision_encoder.model.blocks.1.mlp.fc1.bias", "vision_encoder.model.blocks.1.temporal_fc.bias"} < set(saved)
    torch.save(saved, path)
    expected = {name: value + 1 for name, value in model.state_dict().items()}
    torch.testing.assert_close(load_published(path, model.config).state_dict(), expected)
    for content, message in [
        ({name: value for name, value in saved.items() if name != "temp"}, "1 missing, such as temp"),
        (saved | {"head.weight": torch.ones(1)}, "1 unexpected"),
        (saved | {"temp": torch.ones(2)}, "1 of another shape"),
        ({"model": saved}, "not a flat dictionary"),
        (saved | {"temp": _RunsCode(tmp_path / "ran")}, "more than tensors"),
    ]:
        torch.save(content, path)
        with pytest.raises(SurgLaViError, match=message):
            load_published(path, model.config)
    assert not (tmp_path / "ran").exists()
    for content in (b"", b"<html>403</html>", path.read_bytes()[:5000]):
        path.write_bytes(content)
        with pytest.raises(SurgLaViError, match="damaged"):
            load_published(path, model.config)


def test_push_sends_weights_processor_and_card_to_a_private_repository(monkeypatch):
    class ModelHub(HubHandler):
        hub = Hub()

        def route(self, line):
            return super().route(line.replace("/api/models/", "/api/datasets/"))

    model, processor = small_surgclip()
    with serving(ModelHub) as ModelHub.hub.url:
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", ModelHub.hub.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
        model.push_to_hub("lab/surgclip", processor=processor, token=TOKEN)
    repository = ModelHub.hub.repos["lab/surgclip"]
    assert repository.private
    assert {"model.safetensors", "config.json", "processor_config.json", "tokenizer.json"} < set(repository.files)
    assert b"Not for clinical use" in repository.files["README.md"]


@pytest.mark.parametrize("kind", ["surgclip", "clip", "siglip"])
def test_a_prompt_scores_the_same_alone_beside_a_longer_one_and_in_capitals(kind, tmp_path):
    encoder = load_encoder(str(save_small_model(tmp_path, kind)), "cpu")
    together = encoder.embed_texts(["A Red Square", "a white square moves left then a blue square rests"])
    np.testing.assert_allclose(together[0], encoder.embed_texts(["a red square"])[0], atol=1e-6)
    assert abs(together[0] - together[1]).max() > 1e-3


needs_upstream = pytest.mark.skipif(
    not os.environ.get("SURGLAVI_TEST_UPSTREAM"), reason="installs surgclip; set SURGLAVI_TEST_UPSTREAM=1"
)


def install_apart(target, *packages):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, *packages], check=True
    )


@pytest.fixture
def authors_package(tmp_path, monkeypatch):
    """Installed apart. Its __init__ is not run, as its tokenizer cannot be imported with transformers 5."""
    target = tmp_path / "packages"
    install_apart(target, "surgclip==0.1.0", "einops")
    monkeypatch.syspath_prepend(target)
    package = types.ModuleType("surgclip")
    package.__path__ = [str(target / "surgclip")]
    monkeypatch.setitem(sys.modules, "surgclip", package)
    return lambda name: importlib.import_module(f"surgclip.{name}")


@needs_models
@needs_upstream
@torch.no_grad()
def test_the_published_form_equals_the_authors_package_on_random_weights(authors_package, cli, tmp_path):
    torch.manual_seed(0)
    config = authors_package("config").get_config("SurgCLIP-B", {"model": {"text_encoder": {"pretrained": TOKENIZER}}})
    theirs = authors_package("model").SurgCLIP(config, None, is_pretrain=False).eval()
    for value in theirs.parameters():  # many start at zero or one, which would hide a mistake
        value += 0.02 * torch.randn_like(value)
    torch.save(theirs.state_dict(), tmp_path / "surgclip_beta.pth")
    assert cli("clip", "convert", tmp_path / "surgclip_beta.pth", "--out", tmp_path / "converted").status == 0
    ours, processor = load_model(str(tmp_path / "converted"))

    noise = np.random.default_rng(0).integers(256, size=(32, 240, 427, 3), dtype=np.uint8)
    images, transform = list(map(Image.fromarray, noise)), authors_package("transforms").get_preprocess(224)
    for frames in (1, 3, 16, 32):
        inputs = processor(videos=images[:frames], text=["Clipping the cystic duct.", "The surgeon sews. " * 30])
        logits = theirs(torch.stack([transform(image) for image in images[:frames]])[None], inputs)[0]
        found = ours(**inputs).logits_per_video
        print(f"{frames} frames: logits {logits.tolist()} differ by {(found - logits).abs().max():.1e}")
        torch.testing.assert_close(found, logits, rtol=0, atol=1e-4)


_THEIR_TOKENS = """
import json, sys
from bert_tokenizer import BertTokenizer

pytestmark = pytest.mark.slow
tokens = BertTokenizer(sys.argv[1])(json.load(sys.stdin), padding="max_length", truncation=True, max_length=77)
json.dump(dict(tokens), sys.stdout)
"""


@needs_models
@needs_upstream
def test_the_tokens_are_those_of_the_authors_package(tmp_path):
    """Their tokenizer runs in another process, with the transformers that they pin."""
    install_apart(tmp_path, "surgclip==0.1.0", "transformers==4.30.2", "tokenizers==0.13.3", "huggingface_hub==0.16.4")
    texts = [*built_in("prostatectomy_steps").values(), "", "Calot's  Δ: naïve 5-mm\tport, 胆囊.", "We sew. " * 40]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "USE_TORCH": "0"}
    line = [sys.executable, "-c", _THEIR_TOKENS, hf_hub_download(TOKENIZER, "vocab.txt")]
    output = subprocess.check_output(line, input=json.dumps(texts).encode(), cwd=tmp_path / "surgclip", env=environment)
    ours = SurgCLIPProcessor(transformers.AutoTokenizer.from_pretrained(TOKENIZER)).tokenize(texts)
    for name in ("input_ids", "attention_mask"):
        assert ours[name].tolist() == json.loads(output)[name]
