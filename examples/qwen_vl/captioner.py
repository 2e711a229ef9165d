"""A model with the adapter that train.py saved, for caption.py, score.py and answer.py."""

import json
from pathlib import Path

import torch
from peft import PeftConfig, PeftModel
from transformers import AutoModelForImageTextToText, AutoProcessor
from trl.data_utils import prepare_multimodal_messages


class Captioner:
    def __init__(self, adapter: Path, max_new_tokens: int) -> None:
        if not (adapter / "prompt.json").is_file():
            raise SystemExit(f"{adapter} is not the output folder of a finished run of train.py.")
        self.prompt = json.loads((adapter / "prompt.json").read_text())
        self.images = sum(part["type"] == "image" for part in self.prompt[-1]["content"])
        self.max_new_tokens = max_new_tokens
        self.processor = AutoProcessor.from_pretrained(adapter)  # with the frame size that was trained on
        placement = {"device_map": "auto"} if torch.cuda.is_available() else {"dtype": torch.float32}
        name = PeftConfig.from_pretrained(adapter).base_model_name_or_path
        self.model = PeftModel.from_pretrained(AutoModelForImageTextToText.from_pretrained(name, **placement), adapter)

    def __call__(self, prompt: list[dict], images: list) -> str:
        text = self.processor.apply_chat_template(
            prepare_multimodal_messages(prompt, images), add_generation_prompt=True
        )
        inputs = self.processor(text=[text], images=[images], add_special_tokens=False, return_tensors="pt")
        inputs = inputs.to(self.model.device)
        output = self.model.generate(**inputs, do_sample=False, max_new_tokens=self.max_new_tokens)
        return self.processor.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()
