"""The in-process model's plumbing, on a sibling small enough for tests."""

import asyncio
from types import SimpleNamespace

import pytest

from threadkeep import ThreadkeepError
from threadkeep.graph.app import starter
from threadkeep.graph.app.starter import StarterModel

pytestmark = pytest.mark.slow


def test_invoke_stream_and_async_agree_and_keep_to_the_length():
    model = StarterModel(model_name="HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens=5)
    reply = model.invoke("Tell me a long story.")
    assert (reply.usage_metadata["output_tokens"], reply.response_metadata["finish_reason"]) == (5, "length")
    assert "Tell me" not in reply.text
    assert "".join(chunk.text for chunk in model.stream("Tell me a long story.")) == reply.text
    assert asyncio.run(model.ainvoke("Tell me a long story.")).text == reply.text


def test_it_checks_memory_before_downloading(monkeypatch):
    monkeypatch.setattr(starter.psutil, "virtual_memory", lambda: SimpleNamespace(available=2e9))
    with pytest.raises(ThreadkeepError, match=r"needs 7.5 GB of free memory, and there is 2.0.*THREADKEEP_MODEL"):
        StarterModel().load()
