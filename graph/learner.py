"""Everything that calls the memory model: extracting, deduping, forgetting and summarising.

The graph's steps, the middleware and the background worker all come through here.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.config import ensure_config, merge_configs
from langgraph.constants import TAG_NOSTREAM

from threadkeep.graph.run import Run
from threadkeep.memory_store import pending
from threadkeep.memory_store.facts import learn_from
from threadkeep.memory_store.lease import deciding
from threadkeep.memory_store.long_term import LongTermMemory, records_of
from threadkeep.memory_store.memory import Memory
from threadkeep.memory_store.messages import index_stragglers, messages_between
from threadkeep.memory_store.records import Candidate, Decision, Learned, Message
from threadkeep.memory_store.summaries import advance_summary
from threadkeep.nodes.assemble_prompt import quoted
from threadkeep.nodes.facts.forget_target import carry_out, forget_request
from threadkeep.nodes.limits import Limits, budget_for
from threadkeep.nodes.model.deadline import Deadline
from threadkeep.nodes.prompt.summarize import BATCH, summarize
from threadkeep.nodes.report import Meter, Prices, Report, empty_report, fact_entry, note_failure, tolerating
from threadkeep.nodes.turn import Dedupe, Extract

T = TypeVar("T")

EARLIER_MESSAGES = 3
"""How many messages before one the model is shown with it."""
CATCH_UP = 2
"""How many left-over messages a turn takes on when there is no background worker."""
CALLS_A_TURN = 2

FORGOT = "At the user's request you have just erased this from your memory: {}. Tell them that it is erased."
FORGOT_NOTHING = (
    "The user asked you to forget something, but nothing in your memory clearly matches, so nothing was erased."
    ' Say so and ask, in their language: "I have not erased anything. What exactly should I forget?"'
)
FORGETTING_FAILED = "The user asked you to forget something, but that failed. Say so, and ask them to try again."


@dataclass(frozen=True)
class Learner:
    memory: Memory
    llm: BaseChatModel
    extract: Extract
    dedupe: Dedupe
    limits: Limits
    prices: Prices

    def decide(self, user_id: str, message: Message, report: Report | None = None) -> Sequence[Decision]:
        """Both steps at once, for a message taken from the queue."""
        memory, report = self.memory.user(user_id), report or empty_report()
        return self._deduped(self._extracted(message, memory, report), memory, report)

    def extract_from(self, run: Run) -> None:
        if run.message and run.message.extraction == "pending":
            try:
                run.candidates = self._extracted(run.message, run.memory, run.report)
            except Exception as error:  # noqa: BLE001 - reported, and the message stays pending
                self._failed(run, "extract_facts", error)

    def store_from(self, run: Run) -> None:
        if run.message is None or run.candidates is None:
            return
        # Older messages first, so that what was said in the same instant keeps its order.
        with tolerating(run.report, "catch_up"):
            index_stragglers(run.records)
            self._catch_up(run, pending.due(run.records))
        try:
            with deciding(run.records):
                decisions = self._deduped(run.candidates, run.memory, run.report)
                _report_learned(run.report, learn_from(run.records, run.message, decisions))
        except Exception as error:  # noqa: BLE001
            self._failed(run, "dedupe_store", error)

    def forget(self, run: Run, message: Message) -> list[str]:
        """Carry out a request to forget, if the message is one. Returns what the model must be told."""
        earlier = messages_between(
            run.records, message.thread_id, message.position - EARLIER_MESSAGES, message.position
        )
        ask = partial(self._call, "forget", run.report, lambda: forget_request(message, earlier, run.memory, self.llm))
        request = ask()
        # The fact may be in a message that is still waiting to be read.
        if request and request.unclear and self._catch_up(run, run.records.all(Message, status="pending")[::-1]):
            request = ask()
        if request is None:
            return []
        if request.unclear:
            return [FORGOT_NOTHING]
        facts = carry_out(request, message, run.memory).facts
        run.report["forgotten"] += [fact_entry(fact) for fact in facts]
        run.report["forgotten"] += [{"type": "sentence", "text": text} for text in request.sentences if not facts]
        return [FORGOT.format(", ".join(map(quoted, run.forgotten)))]

    def summarize_if_due(self, run: Run, *, background: bool) -> None:
        behind = run.window_start - run.summary.covers
        is_bulky = sum(len(message.text) for message in run.turn.unsummarized) > run.budget and behind >= BATCH // 2
        has_a_call_left = run.report["tokens"]["memory_calls"] < CALLS_A_TURN
        if behind >= 2 * BATCH or (has_a_call_left and (behind >= BATCH or is_bulky)):
            if background:  # it is no loss if this never finishes: the next turn finds it still due
                threading.Thread(target=self._summarize, args=[run, empty_report()], daemon=True).start()
            else:
                self._summarize(run, run.report)

    def _summarize(self, run: Run, report: Report) -> None:
        with tolerating(report, "summary"):
            old, budget = run.summary, budget_for(self.limits, self.llm)
            messages = messages_between(
                run.records, run.thread_id, old.covers, min(run.window_start, old.covers + 3 * BATCH)
            )
            call = partial(summarize, old.text, messages, self.llm, budget, self.limits.count_tokens)
            advance_summary(run.records, old, *self._call("summarize", report, call))

    def _catch_up(self, run: Run, waiting: Sequence[Message]) -> bool:
        others = [message for message in waiting if not run.message or message.key != run.message.key][:CATCH_UP]
        for message in others:
            _report_learned(run.report, pending.attempt(run.records, message, partial(self.decide, report=run.report)))
        return bool(others)

    def _extracted(self, message: Message, memory: LongTermMemory, report: Report) -> list[Candidate]:
        earlier = messages_between(
            records_of(memory), message.thread_id, message.position - EARLIER_MESSAGES, message.position
        )
        proposed = self._call("extract", report, lambda: list(self.extract(message, earlier, self.llm)))
        _report_rejected(report, proposed)
        return [c if c.quote else replace(c, quote=message.text) for c in proposed if not c.rejected]

    def _deduped(self, candidates: Sequence[Candidate], memory: LongTermMemory, report: Report) -> list[Decision]:
        if not candidates:
            return []
        decisions = self._call("dedupe", report, lambda: list(self.dedupe(candidates, memory, self.llm)))
        _report_rejected(report, [decision.candidate for decision in decisions])
        return decisions

    def _call(self, name: str, report: Report, step: Callable[[], T]) -> T:
        """Whatever model calls the step makes are timed out, counted and traced, and stay out of the reply's stream."""
        deadline = Deadline(self.limits.model_timeout)
        meter = Meter(report, "memory_", self.limits.count_tokens, self.prices)
        config = merge_configs(ensure_config(), {"callbacks": [deadline, meter], "tags": [TAG_NOSTREAM]})
        return deadline.run(lambda: RunnableLambda[None, T](lambda _: step(), name=name).invoke(None, config))

    def _failed(self, run: Run, step: str, error: Exception) -> None:
        assert run.message
        note_failure(run.report, step, error)
        run.report["pending"] = True
        with tolerating(run.report, "store"):
            pending.record_failure(run.records, run.message, error)


def _report_learned(report: Report, learned: Learned) -> None:
    report["stored"] += map(fact_entry, learned.stored)
    report["repeated"] += map(fact_entry, learned.repeated)
    report["replaced"] += map(fact_entry, learned.replaced)


def _report_rejected(report: Report, candidates: Sequence[Candidate]) -> None:
    report["rejected"] += [
        {"text": c.text, "reason": c.rejected, "confidence": c.confidence} for c in candidates if c.rejected
    ]
