"""Ollama cuts a request that outgrows its context, and answers as if it had read it all. This finds out."""

from typing import Any

_DEFAULT_CONTEXT = 4096  # with less than 24 GiB of GPU memory


def overflowed_context(client: Any, model: str, response: Any, estimated_prompt: int) -> int | None:
    """The size of Ollama's context, if the request or its reply did not fit in it. None for any other server."""
    usage = getattr(response, "usage", None)
    if getattr(response, "system_fingerprint", None) != "fp_ollama" or not usage:
        return None
    read = usage.prompt_tokens or 0
    context = _loaded_context(client, model)
    if context is None:
        return _DEFAULT_CONTEXT if read in (_DEFAULT_CONTEXT - 1, _DEFAULT_CONTEXT) else None
    was_cut = estimated_prompt > context and read < 0.6 * estimated_prompt  # the estimate errs on the high side
    return context if was_cut or (usage.total_tokens or 0) >= context else None


def _loaded_context(client: Any, model: str) -> int | None:
    """None behind a proxy that passes on only OpenAI's API."""
    import openai

    try:
        loaded = client.with_options(max_retries=0).get(str(client.base_url.join("../api/ps")), cast_to=object)
    except openai.APIError:
        return None
    for entry in loaded.get("models", ()) if isinstance(loaded, dict) else ():
        if entry.get("name", "").lower() in (model.lower(), f"{model.lower()}:latest"):
            return entry.get("context_length")
    return None
