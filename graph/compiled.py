"""An ordinary compiled graph, plus what no node can do: refuse a run, or guard its thread, before it starts."""

import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, closing
from typing import Any, cast

from langchain_core.messages import AnyMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph._internal._config import ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph.state import CompiledStateGraph

from threadkeep.graph.identity import check_owner, thread_id_of, user_tag
from threadkeep.graph.steps import IS_ROOT, STOP, Steps, in_a_thread
from threadkeep.graph.threads import USER_TAG, Occupancy, Saver, latest, owner_in
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.nodes.prompt.window import cleaned


class MemoryGraph(CompiledStateGraph[Any, Any, Any, Any]):
    def __init__(self, *, steps: Steps, **parts: Any) -> None:
        super().__init__(**parts)
        self.steps = steps

    @classmethod
    def around(cls, graph: CompiledStateGraph[Any, Any, Any, Any], steps: Steps) -> "MemoryGraph":
        parts = {name: part for name, part in vars(graph).items() if name != "__orig_class__"}
        return cls(steps=steps, **parts | {"stream_channels": graph.output_channels})

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        entry = _Entry(self, input, config, options)
        if entry.hold:
            entry.hold.take()
        try:
            entry.admit(entry.saver.get_tuple(latest(entry.thread_id)) if entry.saver else None)
            with closing(cast(Any, super().stream(entry.input, entry.config, **entry.options))) as chunks:
                try:
                    for chunk in chunks:  # noqa: UP028 - `yield from` would close the stream before the model is stopped
                        yield chunk
                finally:
                    entry.stop.set()
        finally:
            if entry.hold:
                entry.hold.release()

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        entry = _Entry(self, input, config, options)
        if entry.hold:
            await entry.hold.atake()
        try:
            saved = await entry.saver.aget_tuple(latest(entry.thread_id)) if entry.saver else None
            await in_a_thread(entry.admit, saved)
            async with aclosing(cast(Any, super().astream(entry.input, entry.config, **entry.options))) as chunks:
                try:
                    async for chunk in chunks:
                        yield chunk
                finally:
                    entry.stop.set()
        finally:
            if entry.hold and entry.hold.erased:
                await in_a_thread(entry.hold.release)
            elif entry.hold:
                entry.hold.release()


class _Entry:
    """One call's way in. Nested in another graph, all of this is that graph's business."""

    def __init__(self, graph: MemoryGraph, input: Any, config: RunnableConfig | None, options: dict[str, Any]) -> None:
        self.steps, self.input, self.config, self.options = graph.steps, input, config, options
        self._merged = ensure_config(graph.config, config)
        settings = self._merged.get("configurable", {})
        self.is_root = not settings.get("checkpoint_ns")
        self.stop: threading.Event = (self.is_root and settings.get(STOP)) or threading.Event()
        saver = settings.get("__pregel_checkpointer", graph.checkpointer)
        self.saver: Saver | None = saver if self.is_root and isinstance(saver, BaseCheckpointSaver) else None
        self.hold: Occupancy | None = None
        if self.saver:
            if settings.get("thread_id") is None:
                raise InvalidInputError('A thread id is needed: pass the config {"configurable": {"thread_id": "a"}}.')
            self.thread_id = thread_id_of(self._merged, [])
            self.hold = Occupancy(self.saver, self.thread_id, user_id="")

    def admit(self, saved: CheckpointTuple | None) -> None:
        """Raises before anything is written, so a refused run leaves no trace in the thread."""
        config: Any = dict(self.config or {})
        ours = {STOP: self.stop, IS_ROOT: self.is_root}
        self.config = cast(RunnableConfig, config | {"configurable": {**config.get("configurable", {}), **ours}})
        if not self.is_root:
            return
        request = self.steps.read_request(self.options.get("context"), self._merged, owner_in(saved))
        check_owner(request.user_id, owner_in(saved), [])
        if isinstance(self.input, Mapping) and (given := self.input.get("messages")) is not None:
            listed = cast(list[AnyMessage], convert_to_messages(given if isinstance(given, list) else [given]))
            self.steps.responder.check_input(request, listed)
            self.input = {**self.input, "messages": [cleaned(message) for message in listed]}
        if self.hold:
            self.hold.user_id = request.user_id
            self.config["metadata"] = {**config.get("metadata", {}), USER_TAG: user_tag(request.user_id)}
            if not self.options.get("durability") and self.options.get("checkpoint_during") is None:
                # One checkpoint a turn keeps threads small. But a resumed run can be resumed again after a crash,
                # and must then find the calls that it has already made.
                self.options["durability"] = "exit" if isinstance(self.input, Mapping) else "sync"
