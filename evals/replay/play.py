"""Run conversations through the real graph in a scratch store, and check what it remembers."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.constants import TAG_NOSTREAM

from threadkeep.evals.replay.cases import Case
from threadkeep.graph.build import build_graph
from threadkeep.memory_store.long_term import LongTermMemory
from threadkeep.memory_store.memory import Memory
from threadkeep.nodes.limits import Limits
from threadkeep.nodes.report import Report

_NO_USAGE = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
_BOOKKEEPING = {"id", "key", "at", "by", "sources", "kind", "role", "extraction", "format"}


@dataclass(frozen=True)
class Outcome:
    """How one case ended. Calls and tokens are the memory model's."""

    id: str
    problems: tuple[str, ...]
    facts: tuple[str, ...]
    history: tuple[str, ...]
    rejected: tuple[str, ...]
    turns: int
    calls: int
    most_calls_in_a_turn: int
    prompt_tokens: int
    completion_tokens: int
    tokens_estimated: bool

    @property
    def passed(self) -> bool:
        return not self.problems


class _Watch(BaseCallbackHandler):
    """Notices a model that has never answered. That is a fault of the set-up, and no result."""

    def __init__(self) -> None:
        self.has_answered = False
        self.error: BaseException | None = None

    def on_llm_end(self, *_: Any, tags: list[str] | None = None, **__: Any) -> None:
        self.has_answered |= TAG_NOSTREAM in (tags or [])

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        self.error = error


def outcomes_of(
    cases: Sequence[Case],
    memory_llm: BaseChatModel,
    *,
    embeddings: Embeddings | None = None,
    timeout: float = Limits.model_timeout,
) -> Iterator[Outcome]:
    """Play each case as a new user. The replies are scripted; `memory_llm` makes the memory decisions."""
    watch, threads, limits = _Watch(), InMemorySaver(), Limits(model_timeout=timeout)
    with TemporaryDirectory() as scratch, Memory.open(Path(scratch, "memory"), embeddings=embeddings) as memory:
        graph_for = partial(build_graph, memory=memory, memory_llm=memory_llm, checkpointer=threads, limits=limits)
        for number, case in enumerate(cases):
            user = memory.user(str(number))
            reports = list(_play(case, user.user_id, graph_for, watch))
            if watch.error and not watch.has_answered:
                raise watch.error
            yield _outcome(case, user, reports)


def summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The totals and every outcome, as JSON-ready data."""
    passed, turns = sum(o.passed for o in outcomes), sum(o.turns for o in outcomes)
    prompt_tokens = sum(o.prompt_tokens for o in outcomes)
    return {
        "passed": passed,
        "total": len(outcomes),
        "rate": passed / len(outcomes),
        "turns": turns,
        "calls": sum(o.calls for o in outcomes),
        "most_calls_in_a_turn": max(o.most_calls_in_a_turn for o in outcomes),
        "prompt_tokens": prompt_tokens,
        "completion_tokens": sum(o.completion_tokens for o in outcomes),
        "prompt_tokens_per_turn": round(prompt_tokens / turns, 1),
        "tokens_estimated": any(o.tokens_estimated for o in outcomes),
        "cases": [{"id": o.id, "passed": o.passed} | asdict(o) for o in outcomes],
    }


def _play(case: Case, user_id: str, graph_for: Callable[[BaseChatModel], Any], watch: _Watch) -> Iterator[Report]:
    for number, conversation in enumerate(case.conversations):
        # The replies state their usage, so that the report's "estimated" speaks only of the memory model.
        replies = [AIMessage(conversation.reply, usage_metadata=_NO_USAGE) for _ in conversation.user]
        graph = graph_for(GenericFakeChatModel(messages=iter(replies)))
        config = {"configurable": {"thread_id": f"{user_id}/{number}"}, "callbacks": [watch]}
        for text in conversation.user:
            context = {"user_id": user_id, "now": conversation.at}
            yield graph.invoke({"messages": text}, config, context=context)["memory_report"]


def _outcome(case: Case, user: LongTermMemory, reports: Sequence[Report]) -> Outcome:
    # Without this, a model that is down would pass every case that expects no facts.
    failures = dict.fromkeys(f"{f['step']} failed: {f['error']}" for report in reports for f in report["failed"])
    tokens = [report["tokens"] for report in reports]
    return Outcome(
        id=case.id,
        problems=(*failures, *_problems(case, user)),
        facts=tuple(fact.text for fact in user.facts()),
        history=tuple(fact.text for fact in user.history()),
        rejected=tuple(f"{entry['text']} ({entry['reason']})" for report in reports for entry in report["rejected"]),
        turns=len(reports),
        calls=sum(turn["memory_calls"] for turn in tokens),
        most_calls_in_a_turn=max(turn["memory_calls"] for turn in tokens),
        prompt_tokens=sum(turn["memory_prompt"] for turn in tokens),
        completion_tokens=sum(turn["memory_completion"] for turn in tokens),
        tokens_estimated=any(turn["estimated"] for turn in tokens),
    )


def _problems(case: Case, user: LongTermMemory) -> Iterator[str]:
    facts, history = user.facts(), user.history()
    for pattern in case.current:
        if not any(pattern.search(fact.text) for fact in facts):
            yield f"no current fact matches /{pattern.pattern}/"
    for pattern in case.absent:
        if any(pattern.search(fact.text) for fact in facts):
            yield f"a current fact matches /{pattern.pattern}/"
    for pattern in case.past:
        if not any(pattern.search(fact.text) for fact in history):
            yield f"no replaced fact matches /{pattern.pattern}/"
    for pattern in case.gone:
        if left := next(filter(pattern.search, _words_in(user.export())), None):
            yield f"/{pattern.pattern}/ is still in the export: {json.dumps(left[:200], ensure_ascii=False)}"
    if case.max_facts is not None and len(facts) > case.max_facts:
        yield f"expected at most {case.max_facts} current facts, found {len(facts)}"
    if case.happened and case.happened not in [fact.happened_at.date() for fact in facts if fact.happened_at]:
        yield f"no current fact is dated {case.happened}"


def _words_in(data: Any) -> Iterator[str]:
    """Every string in an export but its bookkeeping, where a pattern such as 4111 could match a random id."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        for item in data:
            yield from _words_in(item)
    elif isinstance(data, dict):
        for key, value in data.items():
            if key.rpartition("_")[2] not in _BOOKKEEPING:
                yield from _words_in(value)
