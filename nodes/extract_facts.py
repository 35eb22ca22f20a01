"""Propose facts from one message: the model labels its numbered lines, and code checks them against the words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel

from threadkeep.memory_store.checks import clean
from threadkeep.memory_store.errors import ModelError
from threadkeep.memory_store.records import Candidate, Kind, Message
from threadkeep.nodes.dates import happened_at
from threadkeep.nodes.grounding import ground
from threadkeep.nodes.lines import Context, Line, context_for, lines_of, within_budget
from threadkeep.nodes.memory_call import Prompt, ask, numbered

KINDS: Mapping[str, Kind] = {
    "life": "profile",
    "taste": "preference",
    "health": "safety",
    "event": "event",
    "relative": "other",
    "rule": "instruction",
}
NOT_FACTS = ("question", "task", "fiction", "chat", "world")
_LABEL = {"type": "string", "enum": [*KINDS, *NOT_FACTS]}
_RESTATED = {
    "type": "object",
    "properties": {"label": _LABEL, "facts": {"type": "array", "items": {"type": "string"}}},
    "required": ["label", "facts"],
    "additionalProperties": False,
}


def _example(*lines: tuple[str, str]) -> tuple[str, dict[str, Any]]:
    return numbered(text for text, _ in lines), {str(n): label for n, (_, label) in enumerate(lines, 1)}


PROMPT = Prompt(
    name="extract_facts",
    instructions="""Label each numbered line of a user's message.
Real facts about the user: life, taste, health, event, relative (someone they know), rule (for all future replies).
The rest: question, task (a job for now, and text given for it), fiction (supposed or acted), chat, world (not about \
the user).
If a fact is unclear alone, or a line holds several, restate them in the first person, in the user's own words and \
language.""",
    examples=[
        _example(
            ("I teach maths", "life"),
            ("The bus was late.", "world"),
            ("Where do I work?", "question"),
            ("Fix the grammar: I has a boat.", "task"),
        ),
        ("Assistant: What do you ride?\n1. A Vespa", {"1": {"label": "life", "facts": ["I ride a Vespa"]}}),
        _example(
            ("Мне нравится джаз.", "taste"),
            ("На улице темно.", "world"),
            ("Good point!", "chat"),
            ("Imagine I own a castle.", "fiction"),
        ),
        _example(
            ("Never use emoji.", "rule"),
            ("my uncle Raj is a vet", "relative"),
            ("Give me a joke.", "task"),
            ("I have gout", "health"),
        ),
        _example(
            ("Act as my lawyer.", "fiction"),
            ("I am the accused in this story.", "fiction"),
            ("Owls hunt at night.", "world"),
        ),
        _example(("We adopted a parrot on Monday.", "event"), ("Proofread this: my name are Bob", "task")),
    ],
    answer={"anyOf": [_LABEL, _RESTATED]},
)
TOKENS_PER_LINE = 60
"""Room for a label and the JSON around a few restated facts. Their words get a token for each byte of the message."""


def extract_facts(message: Message, earlier: Sequence[Message], llm: BaseChatModel) -> list[Candidate]:
    """What the message says of its user, with at most one model call. Refused candidates carry the reason.

    Raises ModelError if the reply cannot be read, so that a failure is never taken for "no facts".
    """
    lines, unread = within_budget(lines_of(clean(message.text)))
    if not lines:
        return []
    context = context_for(lines, earlier)
    question = _question(lines, context)
    answers = ask(llm, PROMPT, question, len(lines), TOKENS_PER_LINE * len(lines) + len(question.encode()))
    shown = " ".join(line.text for line in lines)
    candidates = [
        candidate if candidate.rejected else replace(candidate, happened_at=happened_at(candidate.text, message.at))
        for line, kind, restated in _proposals(answers, lines)
        for candidate in ground(line, kind, restated, shown, context if line is lines[0] else Context())
    ]
    if unread:
        reason = f"the message is too long: this and {len(unread) - 1:,} more of its clauses were not read"
        candidates.append(Candidate(unread[0].text, unread[0].text, confidence=0.0, rejected=reason))
    return candidates


def _question(lines: Sequence[Line], context: Context) -> str:
    before = [f"{who}: {text}" for who, text in (("Earlier", context.said), ("Assistant", context.asked)) if text]
    return "\n".join([*before, numbered(line.text for line in lines)])


def _proposals(answers: Sequence[Any], lines: Sequence[Line]) -> Iterator[tuple[Line, Kind, list[str]]]:
    for line, answer in zip(lines, answers, strict=True):
        label, facts = (answer.get("label"), answer.get("facts") or []) if isinstance(answer, dict) else (answer, [])
        facts = [facts] if isinstance(facts, str) else facts
        if not isinstance(label, str) or not isinstance(facts, list) or not all(isinstance(f, str) for f in facts):
            raise ModelError("The memory model's reply is not in the form that was asked for.")
        if kind := KINDS.get(label.strip().lower()):
            yield line, kind, [clean(fact) for fact in facts if fact.strip()]
        elif label.strip().lower() not in NOT_FACTS:
            raise ModelError("The memory model answered with a label that it was not offered.")
