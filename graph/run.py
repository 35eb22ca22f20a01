"""The working state of one turn. It is never checkpointed: after a pause it is built again."""

import threading
from collections.abc import Sequence
from functools import cache

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage

from threadkeep.graph.identity import Request
from threadkeep.memory_store.long_term import LongTermMemory, records_of
from threadkeep.memory_store.records import Candidate, Message
from threadkeep.memory_store.summaries import Summary
from threadkeep.nodes.limits import Limits, budget_for
from threadkeep.nodes.prompt.window import Copies
from threadkeep.nodes.report import empty_report
from threadkeep.nodes.turn import Recalled, Turn


class Run:
    """A plain class on purpose: tracers and servers would serialise a dataclass, store and all."""

    turn: Turn
    """Set by the recall step."""

    def __init__(
        self,
        request: Request,
        thread_id: str,
        memory: LongTermMemory,
        llm: BaseChatModel,
        limits: Limits,
        stop: threading.Event | None = None,
    ) -> None:
        self.request, self.thread_id, self.memory, self.llm = request, thread_id, memory, llm
        self.budget = budget_for(limits, llm)
        self.count = cache(limits.count_tokens)
        self.records = records_of(memory)
        self.stop = stop or threading.Event()
        self.report = empty_report()
        self.report["tokens"]["budget"] = self.budget
        self.message: Message | None = None
        """The user's message as stored. None if it is blank, or the run is incognito."""
        self.question: AnyMessage | None = None
        """The user's message as sent, if it asks to forget something."""
        self.copies = Copies()
        self.summary = Summary()
        self.window_start = 0
        """The position in the stored thread of the first message that the model sees."""
        self.recalled = Recalled()
        self.reply_kept = False
        self.candidates: Sequence[Candidate] | None = None

    @property
    def forgotten(self) -> list[str]:
        """What was forgotten in this turn, which the reply may repeat as it confirms."""
        return [entry["text"] for entry in self.report["forgotten"]]
