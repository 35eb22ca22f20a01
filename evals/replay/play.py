"""Run conversations through the real graph in a scratch store, and check what it remembers."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.constants import TAG_NOSTREAM

from threadkeep.evals.replay.cases import Case, Conversation
from threadkeep.evals.replay.checks import memory_problems, prompt_problems
from threadkeep.graph.build import build_graph
from threadkeep.memory_store.long_term import LongTermMemory
from threadkeep.memory_store.memory import Memory
from threadkeep.nodes.limits import Limits
from threadkeep.nodes.report import Report

_NO_USAGE = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}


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
        if TAG_NOSTREAM in (tags or []):  # the mark of a memory call
            self.has_answered = True

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        self.error = error


class _Assistant(BaseChatModel):
    """Gives the replies of one conversation in order, and keeps the text of its last prompt."""

    replies: list[str]
    prompt: str = ""

    @property
    def _llm_type(self) -> str:
        return "replay"

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        self.prompt = "\n".join(str(message.text) for message in messages)
        # The reply states its usage, so that the report's "estimated" speaks only of the memory model.
        reply = AIMessage(self.replies.pop(0), usage_metadata=_NO_USAGE)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def outcomes_of(
    cases: Sequence[Case],
    memory_llm: BaseChatModel,
    *,
    embeddings: Embeddings | None = None,
    timeout: float = Limits.model_timeout,
    jobs: int = 1,
    **options: Any,
) -> Iterator[Outcome]:
    """Play each case as a new user, `jobs` at a time, and give the outcomes in the order of the cases.

    The replies are scripted; `memory_llm` makes the memory decisions. `options` go to `build_graph`.
    """
    assistants = {
        thread_id: _Assistant(replies=list(conversation.replies))
        for number, case in enumerate(cases)
        for thread_id, conversation in _threads(case, str(number)).items()
    }
    watch = _Watch()
    with TemporaryDirectory() as scratch, Memory.open(Path(scratch, "memory"), embeddings=embeddings) as memory:
        # A Memory gives its queued work to the graph that was built on it last, so all cases share one graph.
        graph = build_graph(
            _Assistant(replies=[]),
            memory,
            models=assistants,
            memory_llm=memory_llm,
            checkpointer=InMemorySaver(),
            limits=Limits(model_timeout=timeout),
            **options,
        )
        users = [memory.user(str(number)) for number in range(len(cases))]
        pool = ThreadPoolExecutor(jobs)
        try:
            for done, outcome in enumerate(pool.map(partial(_play, graph, assistants, watch), cases, users), 1):
                # One call may fail at once while others are still waiting for a slow answer.
                first_batch_is_over = done >= min(jobs, len(cases))
                if first_batch_is_over and watch.error and not watch.has_answered:
                    raise watch.error
                yield outcome
        finally:
            pool.shutdown(cancel_futures=True)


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


def _threads(case: Case, user_id: str) -> dict[str, Conversation]:
    """The case's conversations by thread id. Its question, if it has one, is the last."""
    conversations = list(case.conversations)
    if case.ask:
        conversations.append(Conversation.model_construct(user=(case.ask,), at=case.asked_at))
    return {f"{user_id}/{number}": conversation for number, conversation in enumerate(conversations)}


def _play(graph: Any, assistants: Mapping[str, _Assistant], watch: _Watch, case: Case, user: LongTermMemory) -> Outcome:
    def talk(thread_id: str, conversation: Conversation) -> list[Report]:
        config = {"configurable": {"thread_id": thread_id}, "callbacks": [watch]}
        context = {"user_id": user.user_id, "now": conversation.at, "model": thread_id}
        return [
            graph.invoke({"messages": said}, config, context=context)["memory_report"] for said in conversation.user
        ]

    # Of two facts at odds the later one stays current, so these must be older than every conversation.
    start = min(conversation.at or datetime.now(UTC) for conversation in case.conversations)
    for fact in case.stored:
        user.store(fact, at=start - timedelta(days=1))
    threads = _threads(case, user.user_id)
    question = threads.popitem() if case.ask else None
    reports = [report for thread in threads.items() for report in talk(*thread)]
    problems = list(memory_problems(case, user))  # before the question, whose own words would count as stored
    if question:
        reports += talk(*question)
        problems += prompt_problems(case, assistants[question[0]].prompt)
    return _outcome(case, user, reports, problems)


def _outcome(case: Case, user: LongTermMemory, reports: Sequence[Report], problems: Sequence[str]) -> Outcome:
    # Without this, a model that is down would pass every case that expects no facts.
    failures = dict.fromkeys(f"{f['step']} failed: {f['error']}" for report in reports for f in report["failed"])
    tokens = [report["tokens"] for report in reports]
    return Outcome(
        id=case.id,
        problems=(*failures, *problems),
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
