"""Settings that concern a service, from the command line to the service."""

import json

import pytest

from tests.support.inputs import add_video
from tests.support.llm import Thinker, running_llm

pytestmark = pytest.mark.slow


def test_a_build_with_a_reasoning_model_and_a_licence_that_the_hub_lacks(cli, load, tmp_path):
    add_video(tmp_path / "v", "a.mp4", 20)
    flags = "--no-visual-filter", "--llm-reasoning-effort", "low", "--license", "CC BY-NC"
    with running_llm() as llm:
        llm.thinker = Thinker("openai")
        run = cli("build", "hierarchy", tmp_path / "v", "--out", tmp_path / "r", *llm.flags, *flags)

    assert (run.status, set(load(tmp_path / "r", split="train")["caption_source"])) == (0, {"enriched"})
    assert {request.body["reasoning_effort"] for request in llm.requests} == {"low"}
    assert json.loads((tmp_path / "r/surglavi.json").read_text())["models"]["language"]["reasoning_effort"] == "low"
    assert "Did you mean cc-by-nc-4.0?" in run.err
