"""Ask the memory model one question, on whatever endpoint it runs, and read the JSON in its reply."""

import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableBinding
from langgraph.constants import TAG_NOSTREAM

from threadkeep.memory_store.errors import ModelError

logger = logging.getLogger(__name__)

THINKING_TOKENS = 8000
"""Added to the cap of a model that reasons before it answers."""
_CAP_FIELDS = ("max_tokens", "max_new_tokens", "max_output_tokens", "num_predict")
_REFUSALS = (400, 422, 501)


@dataclass(frozen=True)
class Prompt:
    """The unchanging part of a question. It is sent first, so that an endpoint can cache it."""

    name: str
    instructions: str
    examples: Sequence[tuple[str, Mapping[str, Any]]]
    answer: Mapping[str, Any]
    """The JSON schema of the answer on one numbered item."""

    def messages(self, question: str) -> list[BaseMessage]:
        messages: list[BaseMessage] = [SystemMessage(self.instructions)]
        for asked, answer in self.examples:
            messages += [HumanMessage(asked), AIMessage(json.dumps(answer, ensure_ascii=False, separators=(",", ":")))]
        return [*messages, HumanMessage(question)]


def object_of(properties: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON schema of an object, in the strict form that OpenAI demands."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def numbered(items: Iterable[str]) -> str:
    """One item a line, so that nothing in an item can pass for another."""
    return "\n".join(f"{number}. {' '.join(item.split())}" for number, item in enumerate(items, 1))


@dataclass(frozen=True)
class _Manner:
    """How to call one model."""

    schema: bool = True
    sampling: bool = True
    """Whether it takes a temperature and `max_tokens`. OpenAI's reasoning models refuse both."""
    thinks: bool = False


# What an endpoint refused once is not sent to it again.
_manners: dict[tuple[str, ...], _Manner] = {}


def ask(llm: BaseChatModel, prompt: Prompt, question: str, items: int, max_tokens: int) -> list[Any]:
    """The model's answer on each numbered item. Raises ModelError if any is missing; endpoint errors pass through."""
    endpoint = tuple(str(getattr(llm, name, "")) for name in ("openai_api_base", "model_name", "model"))
    manner = _manners.get(endpoint, _Manner())
    shape = object_of({str(number): prompt.answer for number in range(1, items + 1)})
    schema = {"name": prompt.name, "strict": True, "schema": shape}
    while True:
        try:
            reply = _tuned(llm, schema, manner, max_tokens).invoke(
                prompt.messages(question), config={"tags": [TAG_NOSTREAM], "run_name": prompt.name}
            )
        except Exception as error:
            plainer = _plainer(manner, error) if _speaks_openai(llm) else None
            if plainer is None:
                raise
            logger.info("The endpoint refused a memory call; trying again as %s", plainer)
            manner = plainer
            continue
        if not manner.thinks and _ran_out_while_thinking(reply):
            manner = replace(manner, thinks=True)
            continue
        answers = _by_number(read_json(reply.text), items)
        if any(endpoint):
            _manners[endpoint] = manner
        return answers


def read_json(reply: str) -> Any:
    """Find the JSON object or list among fences, prose and reasoning.

    Cut-off JSON is not repaired: that would pass off half of the facts as all of them.
    """
    text = reply.rpartition("</think>")[2].partition("<think>")[0]
    decoder = json.JSONDecoder(strict=False)
    found: list[Any] = []
    done = 0
    for opening in re.finditer(r'\{\s*["}]|\[\s*[\[{"\]]', text):
        if opening.start() < done:
            continue
        try:
            value, done = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            raise ModelError("The memory model's reply was cut off or is not valid JSON.") from None
        found.append(value)
    if not found or found == [{}]:
        raise ModelError("The memory model's reply held no answer.")
    # Prose may mention an empty list before the answer proper.
    return next(filter(None, found), found[-1])


def one_of(answer: Any, labels: Sequence[str]) -> str:
    if (label := str(answer).strip().lower()) not in labels:
        raise ModelError("The memory model answered with a label that it was not offered.")
    return label


def _by_number(reply: Any, items: int) -> list[Any]:
    """Take `{"1": ..., "2": ...}`, or the same answers as a bare list, or either inside a wrapper."""
    if isinstance(reply, list) and reply and all(isinstance(e, dict) and all(map(str.isdigit, e)) for e in reply):
        reply = {number: answer for entry in reply for number, answer in entry.items()}
    if isinstance(reply, list) and len(reply) == items:
        return reply
    if isinstance(reply, dict):
        if all(str(number) in reply for number in range(1, items + 1)):
            return [reply[str(number)] for number in range(1, items + 1)]
        if "label" in reply and items == 1:
            return [reply]
        if len(reply) == 1 and not next(iter(reply)).isdigit():
            return _by_number(next(iter(reply.values())), items)
    raise ModelError("The memory model's reply does not answer each numbered line.")


def _speaks_openai(llm: Any) -> bool:
    return hasattr(llm, "openai_api_base") and hasattr(llm, "extra_body")


def _tuned(llm: Any, schema: Mapping[str, Any], manner: _Manner, max_tokens: int) -> Any:
    """A copy of the model with this call's settings: field names are more alike than call arguments are."""
    if isinstance(llm, RunnableBinding):
        return llm.model_copy(update={"bound": _tuned(llm.bound, schema, manner, max_tokens)})
    fields = getattr(type(llm), "model_fields", {})
    cap = max_tokens + (THINKING_TOKENS if manner.thinks or not manner.sampling else 0)
    settings: dict[str, Any] = {name: cap for name in _CAP_FIELDS if name in fields}
    if getattr(llm, "thinking", None):
        return llm  # Its thinking budget fixes both the temperature and the least cap.
    if "temperature" in fields and manner.sampling:
        settings["temperature"] = 0
    if _speaks_openai(llm) and not llm.use_responses_api:
        # Sent raw, the schema bypasses the client's parser, which raises on fenced JSON.
        body = dict(llm.extra_body or {})
        if manner.schema:
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if manner.sampling and llm.openai_api_base:
            # Compatible servers may know only the cap's older name.
            body["max_tokens"], settings["max_tokens"] = cap, None
        settings["extra_body"] = body
    return llm.model_copy(update=settings) if settings else llm


def _plainer(manner: _Manner, error: Exception) -> _Manner | None:
    """The next thing to try after an error, if it is a refusal of something that can be left out."""
    about_schema = re.search(r"response_format|json.?schema", str(error))
    if getattr(error, "status_code", None) not in _REFUSALS and not about_schema:
        return None
    if manner.sampling and re.search(r"temperature|max_tokens", str(error)):
        return replace(manner, sampling=False)
    return replace(manner, schema=False) if manner.schema else None


def _ran_out_while_thinking(reply: BaseMessage) -> bool:
    unclosed = "<think>" in reply.text and "</think>" not in reply.text
    stop = reply.response_metadata.get("finish_reason") or reply.response_metadata.get("done_reason")
    usage = getattr(reply, "usage_metadata", None) or {}
    reasoned = usage.get("output_token_details", {}).get("reasoning") or not reply.text.strip()
    return str(stop).lower() in ("length", "max_tokens") and bool(unclosed or reasoned)
