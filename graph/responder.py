"""The graph's side of the model call: which model, with which tools, and in what form it must answer."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.constants import TAG_NOSTREAM

from threadkeep.graph.identity import Request
from threadkeep.graph.pipeline import Pipeline
from threadkeep.graph.run import Run
from threadkeep.memory_store.checks import MAX_MESSAGE_CHARS, checked_text
from threadkeep.memory_store.errors import InvalidInputError, StoreError
from threadkeep.memory_store.records import Fact
from threadkeep.memory_store.short_term import last_user_message, this_turn
from threadkeep.nodes.assemble_prompt import assemble_prompt
from threadkeep.nodes.model.chat_call import call_model, with_settings
from threadkeep.nodes.model.structured import ResponseFormat
from threadkeep.nodes.prompt.budget import fit
from threadkeep.nodes.prompt.window import cleaned
from threadkeep.nodes.report import Meter, timing
from threadkeep.nodes.tool_calls.plan import wants_tools
from threadkeep.nodes.tool_calls.round import OUT_OF_ROUNDS, ToolRound, count_schemas, last_words
from threadkeep.nodes.turn import Prompt, Recalled, Turn

AllowTools = Callable[[Turn], Iterable[str]]


@dataclass(frozen=True)
class Responder:
    pipeline: Pipeline
    llm: BaseChatModel
    models: Mapping[str, BaseChatModel]
    instructions: str
    tools: Mapping[str, BaseTool]
    allow_tools: AllowTools | None
    response_format: ResponseFormat | None

    def open_run(self, request: Request, thread_id: str, stop: threading.Event | None) -> Run:
        if request.model and request.model not in self.models:
            choices = ", ".join(self.models) or "none; pass models= to build_graph"
            raise InvalidInputError(f"The model {request.model!r} is not one that this app allows ({choices}).")
        llm, learner = self.models[request.model] if request.model else self.llm, self.pipeline.learner
        return Run(request, thread_id, learner.memory.user(request.user_id), llm, learner.limits, stop)

    def check_input(self, request: Request, messages: Sequence[AnyMessage]) -> None:
        """Refuse, before the run starts, what cannot fit whatever is cut. Only our own layout can be foreseen."""
        for message in messages:
            checked_text(str(message.text), "message", MAX_MESSAGE_CHARS)
        run, question = self.open_run(request, "", None), last_user_message(messages)
        if question is None or self.pipeline.assemble is not assemble_prompt:
            return
        pinned: list[Fact] = []
        if request.mode != "off":
            with suppress(StoreError):  # the recall step will report it
                pinned = [fact for fact in run.records.all(Fact, tags="essential", status="current") if fact.pinned]
        certain = self.tools.values() if request.allowed_tools is None and not self.allow_tools else []
        turn = Turn(
            user_id=request.user_id,
            thread_id="",
            now=request.now,
            text="",
            window=[question],
            instructions=self.instructions,
        )
        fit(turn, Recalled(essential=pinned), assemble_prompt, run.budget, run.count, count_schemas(certain, run.count))

    def narrow_tools(self, run: Run) -> None:
        """A tool must be allowed by both the run and the app."""
        names = set(self.tools if run.request.allowed_tools is None else run.request.allowed_tools)
        if self.allow_tools:
            names &= set(self.allow_tools(run.turn))
        run.request = replace(run.request, allowed_tools=[name for name in self.tools if name in names])

    def prompt(self, run: Run, thread: Sequence[AnyMessage], notices: Sequence[str] = ()) -> Prompt:
        form = self._form(run)
        notices = [*[OUT_OF_ROUNDS] * self._is_out_of_rounds(thread), *([form.notice] if form else []), *notices]
        reserved = count_schemas(self._offered(run, thread), run.count)
        return self.pipeline.prompt(run, thread, self.instructions, reserved, notices)

    def reply(self, run: Run, thread: Sequence[AnyMessage], prompt: Prompt | None) -> tuple[AIMessage, Any]:
        """The reply and, if a schema was asked for, its value."""
        learner, offered, form = self.pipeline.learner, self._offered(run, thread), self._form(run)
        llm = with_settings(run.llm, run.request.temperature, run.request.max_tokens, offered)
        meter = Meter(run.report, "", run.count, learner.prices, count_schemas(offered, run.count))
        # A structured reply is not streamed: it may yet be repaired.
        config = RunnableConfig(callbacks=[meter], tags=[TAG_NOSTREAM] if form else [])

        def ask(notices: Sequence[str]) -> AIMessage:
            request = prompt if prompt and not notices else self.prompt(run, thread, notices)
            with timing(run.report, "llm"):
                reply = _tidied(call_model(llm, request.messages, learner.limits, config, run.stop))
            if wants_tools(reply) and (not self.tools or self._is_out_of_rounds(thread)):
                return AIMessage(str(reply.text).strip() or last_words(this_turn(thread)), id=reply.id)
            return reply

        reply, value = form.obtain(ask) if form else (ask([]), None)
        self.pipeline.mark(run, reply)
        return reply, value

    def run_tools(self, run: Run, thread: Sequence[AnyMessage]) -> list[ToolMessage]:
        round = ToolRound(
            allowed=self._allowed(run),
            limits=self.pipeline.learner.limits,
            records=run.records,
            thread_id=run.thread_id,
            message=run.message,
            now=run.request.now,
            incognito=run.request.incognito,
            stop=run.stop,
        )
        with timing(run.report, "tools"):
            return round.run(thread)

    def _allowed(self, run: Run) -> dict[str, BaseTool]:
        return {name: tool for name, tool in self.tools.items() if name in (run.request.allowed_tools or ())}

    def _offered(self, run: Run, thread: Sequence[AnyMessage]) -> list[BaseTool]:
        return [] if self._is_out_of_rounds(thread) else list(self._allowed(run).values())

    def _is_out_of_rounds(self, thread: Sequence[AnyMessage]) -> bool:
        return sum(map(wants_tools, this_turn(thread))) >= self.pipeline.learner.limits.tool_rounds

    def _form(self, run: Run) -> ResponseFormat | None:
        return ResponseFormat(run.request.response_format) if run.request.response_format else self.response_format


def _tidied(reply: AIMessage) -> AIMessage:
    """A message of its own, since a cached or fake model may return one twice, in which each call has its own id."""
    tidy: Any = cleaned(reply).model_copy(deep=True)
    used: set[str | None] = {None, ""}
    for call in [*tidy.tool_calls, *tidy.invalid_tool_calls]:
        call["id"] = f"call_{uuid4().hex[:24]}" if call["id"] in used else call["id"]
        used.add(call["id"])
    tidy.id = tidy.id or str(uuid4())
    return tidy
