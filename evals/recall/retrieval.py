"""How much of each question's evidence a system finds, and how well a model then answers."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel, FakeListChatModel

from threadkeep.evals.recall.datasets import Conversation, Probe
from threadkeep.evals.recall.metrics import evidence_recall, token_f1
from threadkeep.evals.recall.peers import Peers, System, Threadkeep, scratch_memory
from threadkeep.graph.build import build_graph
from threadkeep.memory_store.errors import StoreError
from threadkeep.memory_store.memory import Memory

KS = (1, 3, 5, 10, 15, 20)
HEADLINE_K = 10
ANSWER_BRIEFLY = "Answer the question from what you remember, in as few words as possible."
MAX_ANSWER_TOKENS = 48

Ask = Callable[[Conversation, Probe, str], dict[str, Any]]


@dataclass(frozen=True)
class Recall:
    """Mean evidence recall."""

    at: dict[int, float]
    by_category: dict[str, float]
    """At `HEADLINE_K`."""


@dataclass(frozen=True)
class InPrompt:
    """What the graph put before the model, with its default budget."""

    recall: float
    messages: float
    tokens: float


@dataclass(frozen=True)
class Answers:
    questions: int
    f1: float
    f1_without_memory: float


@dataclass(frozen=True)
class Results:
    questions: int
    recall: dict[str, Recall]
    in_prompt: InPrompt
    answers: Answers | None


def evaluate(
    conversations: Sequence[Conversation],
    embeddings: Embeddings,
    peers: Peers,
    *,
    llm: BaseChatModel | None = None,
    sample: int | None = None,
    on_step: Callable[[str], None] = lambda _: None,
) -> Results:
    """With `llm`, the questions are also answered: all of them, or a fixed random `sample`."""
    asked = [(conversation, probe) for conversation in conversations for probe in conversation.probes]
    found: dict[str, list[list[str]]] = defaultdict(list)
    with scratch_memory(embeddings) as memory:
        for conversation in conversations:
            on_step(f"threadkeep, conversation {conversation.id}")
            found["threadkeep"] += _search_all(Threadkeep(memory), conversation)
            for name, peer in peers.items():  # a new store each time, so that no other user skews their IDF
                on_step(f"{name}, conversation {conversation.id}")
                found[name] += _search_all(peer(embeddings), conversation)
        on_step("assembling prompts, then answering" if llm else "assembling prompts")
        in_prompt = _in_prompt(asked, _asker(FakeListChatModel(responses=["…"]), memory))
        answers = _answers(asked, _asker(llm, memory), sample) if llm else None
    probes = [probe for _, probe in asked]
    return Results(len(asked), {name: _recall(probes, ids) for name, ids in found.items()}, in_prompt, answers)


def _search_all(system: System, conversation: Conversation) -> list[list[str]]:
    for thread in conversation.threads:
        system.add(conversation.id, thread)
    return [system.search(conversation.id, probe.text, max(KS), conversation.end) for probe in conversation.probes]


def _recall(probes: Sequence[Probe], found: Sequence[list[str]]) -> Recall:
    def mean(k: int, category: str | None = None) -> float:
        pairs = zip(probes, found, strict=True)
        return fmean(evidence_recall(ids[:k], p.evidence) for p, ids in pairs if category in (None, p.category))

    categories = sorted({probe.category for probe in probes})
    return Recall({k: mean(k) for k in KS}, {category: mean(HEADLINE_K, category) for category in categories})


def _asker(llm: BaseChatModel, memory: Memory) -> Ask:
    graph = build_graph(llm, memory, system_prompt=ANSWER_BRIEFLY)

    def ask(conversation: Conversation, probe: Probe, mode: str) -> dict[str, Any]:
        # Incognito, so that one question is not stored for the next to find.
        context = {"user_id": conversation.id, "now": conversation.end, "incognito": True, "memory_mode": mode}
        context |= {"temperature": 0, "max_tokens": MAX_ANSWER_TOKENS}
        out = graph.invoke({"messages": probe.text}, {"configurable": {"thread_id": "question"}}, context=context)
        if failed := out["memory_report"]["failed"]:
            raise StoreError(f"The {failed[0]['step']} step failed during the eval: {failed[0]['error']}")
        return out

    return ask


def _in_prompt(asked: Sequence[tuple[Conversation, Probe]], ask: Ask) -> InPrompt:
    rows = []
    for conversation, probe in asked:
        report = ask(conversation, probe, "full")["memory_report"]
        ids = [entry["id"] for entry in report["recalled"] if entry["type"] == "message"]
        rows.append((evidence_recall(ids, probe.evidence), len(ids), report["tokens"]["prompt"]))
    return InPrompt(*map(fmean, zip(*rows, strict=True)))


def _answers(asked: Sequence[tuple[Conversation, Probe]], ask: Ask, sample: int | None) -> Answers | None:
    answerable = [(conversation, probe) for conversation, probe in asked if probe.answer]
    chosen = random.Random(0).sample(answerable, min(sample or len(answerable), len(answerable)))

    def f1(mode: str) -> float:
        return fmean(token_f1(ask(c, probe, mode)["messages"][-1].text, probe.answer or "") for c, probe in chosen)

    return Answers(len(chosen), f1("full"), f1("off")) if chosen else None
