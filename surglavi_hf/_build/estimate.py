"""What a build would ask of a language model, found by putting the real questions to a counter."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from surglavi_hf._build.segmenting import released_levels
from surglavi_hf._models.language import Messages, Reply, estimate_tokens
from surglavi_hf._settings import HierarchySettings
from surglavi_hf._stages.captions.asking import EARLIER_CAPTIONS, Asker, Caption, Catalogue, Outline, Verdicts

# Sentences per clip, rounded from SurgLaVi-β. Every clip is taken to be kept, so the estimate errs on the high side.
_SENTENCES_PER_CLIP = {"fine": 2, "mid": 4, "coarse": 8}


@dataclass
class Estimate:
    """What a build would ask of a language model, if every clip is kept and no reply is cached."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def ask(self, messages: Messages, kind: type[Reply], most_tokens: int, check: Callable[[Reply], None]) -> Reply:
        data = json.loads(messages[-1]["content"])
        typical: dict[type, Any] = {
            Outline: {
                "phases": [{"steps": [{"task_starts": [n]}]} for n in range(1, len(data.get("sentences", ())) + 1, 3)]
            },
            Verdicts: {"verdicts": [{"number": int(n), "descriptive": True} for n in data.get("clips", ())]},
            Caption: {"caption": data.get("narration", "")[:600]},
            Catalogue: dict.fromkeys(Catalogue.model_fields, "general surgery"),
        }
        self.requests += 1
        self.input_tokens += estimate_tokens(json.dumps(messages, ensure_ascii=False))
        self.output_tokens += estimate_tokens(json.dumps(typical[kind]))
        return kind.model_validate(typical[kind])


def estimate(transcripts: Iterable[Sequence[str]], settings: HierarchySettings, prompts: dict[str, str]) -> Estimate:
    total = Estimate()
    asker = Asker(total, prompts, settings.llm_context)
    for sentences in filter(None, transcripts):
        if settings.segmentation:
            asker.segment(sentences)
        if settings.enrich:
            asker.classify(None, " ".join(sentences))
        everything = []
        for level in released_levels(settings):
            size = _SENTENCES_PER_CLIP[level] if settings.segmentation else 1
            clips = [" ".join(sentences[start : start + size]) for start in range(0, len(sentences), size)]
            everything += clips
            for at, clip in enumerate(clips if settings.enrich else []):
                asker.enrich(clip, level, clips[max(0, at - EARLIER_CAPTIONS) : at], None, None)
        if settings.text_filter:
            asker.judge(everything)
    return total
