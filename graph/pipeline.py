"""What memory does around a model call. The graph and the middleware are two ways of driving it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.retrievers import RetrieverLike

from threadkeep.graph.identity import UNNAMED, user_tag
from threadkeep.graph.learner import FORGETTING_FAILED, Learner
from threadkeep.graph.run import Run
from threadkeep.memory_store.checks import clean
from threadkeep.memory_store.messages import append, keep_stats, messages_between, to_records
from threadkeep.memory_store.records import Message
from threadkeep.memory_store.removal.blanking import blank
from threadkeep.memory_store.short_term import last_user_message, this_turn, unanswered
from threadkeep.memory_store.summaries import read_summary
from threadkeep.nodes.facts.forget_target import asks_to_forget
from threadkeep.nodes.knowledge import look_up_documents
from threadkeep.nodes.prompt import window
from threadkeep.nodes.prompt.budget import fit
from threadkeep.nodes.prompt.summarize import BATCH
from threadkeep.nodes.report import recalled_entries, stats_of, timing, tolerating
from threadkeep.nodes.turn import Assemble, Prompt, Recall, Turn

RECALL_FAILED = "Your long-term memory could not be read just now. If the user asks about the past, say that."


@dataclass(frozen=True)
class Pipeline:
    learner: Learner
    recall: Recall
    assemble: Assemble
    knowledge: RetrieverLike | None
    background: bool

    def __post_init__(self) -> None:
        self.learner.memory._extract_with(self.learner.decide, background=self.background)

    def begin(
        self, run: Run, thread: Sequence[AnyMessage], new: Sequence[AnyMessage], *, trimmed: bool = False
    ) -> None:
        """Store the new messages, forget if asked to, then recall. `trimmed` says that the thread was once longer."""
        question = last_user_message(thread)
        text = clean(str(question.text)) if question else ""
        notices: list[str] = []
        with timing(run.report, "recall"):
            self._keep_new(run, new, question)
            if question and question is thread[-1] and asks_to_forget(text):
                notices, run.question = [FORGETTING_FAILED], question
                with tolerating(run.report, "forget"):
                    notices = self.learner.forget(run, run.message or self._unstored(run, question))
            run.turn = Turn(
                user_id=run.request.user_id,
                thread_id=run.thread_id,
                now=run.request.now,
                mode=run.request.mode,
                text=text,
                window=self._window(run, thread),
                notices=notices,
            )
            failures = len(run.report["failed"])
            with tolerating(run.report, "recall"):
                self._read_thread(run, thread, trimmed)
                if run.request.mode != "off":
                    run.recalled = self.recall(run.turn, run.memory)
            if len(run.report["failed"]) > failures:
                run.turn = replace(run.turn, notices=[*notices, RECALL_FAILED])
            if self.knowledge:
                with tolerating(run.report, "knowledge"):
                    found = look_up_documents(run.turn, self.knowledge, self.learner.limits.documents)
                    run.recalled = replace(run.recalled, documents=[*run.recalled.documents, *found])

    def prompt(
        self, run: Run, thread: Sequence[AnyMessage], instructions: str, reserved: int, notices: Sequence[str] = ()
    ) -> Prompt:
        """`reserved` is the size of the tool schemas."""
        with timing(run.report, "assemble_prompt"):
            shown = self._window(run, thread)
            system = [str(message.text) for message in thread if isinstance(message, SystemMessage)]
            # An app that sends its own history without ids is only known to the store by its words.
            in_view = {str(message.text) for message in shown}
            recalled = replace(run.recalled, messages=[m for m in run.recalled.messages if m.text not in in_view])
            twice = {message.key for message in recalled.messages}
            turn = replace(
                run.turn,
                window=shown,
                instructions=clean("\n".join(dict.fromkeys(filter(None, [instructions, *system])))),
                unsummarized=[message for message in run.turn.unsummarized if message.key not in twice],
                notices=[*run.turn.notices, *notices],
            )
            prompt = fit(turn, recalled, self.assemble, run.budget, run.count, reserved)
        recent = window.recent_messages(thread, self.learner.limits.window)
        too_long = recent[: len(recent) - len(window.within(recent, run.budget, run.count))]
        run.report["recalled"] = recalled_entries(prompt.recalled)
        run.report["cut"] = [{"what": "history", "id": m.id} for m in too_long] + [vars(cut) for cut in prompt.cut]
        return prompt

    def mark(self, run: Run, reply: AIMessage) -> None:
        """Lets a later turn tell whose thread this is and whether they were erased, with no state of ours."""
        mark = {
            "user": user_tag(run.request.user_id),
            "answers": run.message and run.message.key,
            "thread": run.thread_id.startswith(UNNAMED) and run.thread_id,
            "forgot": bool(run.forgotten),
        }
        reply.response_metadata[window.MARK] = {name: value for name, value in mark.items() if value}

    def keep_reply(self, run: Run, reply: AnyMessage) -> None:
        if run.reply_kept or not run.message or not isinstance(reply, AIMessage):
            return
        run.reply_kept = True
        with tolerating(run.report, "store"), run.records.lock:
            if not run.records.get(Message, [run.message.key]):
                return  # the user was erased while the model wrote
            records = to_records([reply], run.thread_id, run.request.now, extract=False)
            if run.forgotten:
                records = [
                    replace(m, text=blank(m.text, run.forgotten, [], nearby=True), blanked=True) for m in records
                ]
            append(run.records, records, even_unindexed=True)

    def extract(self, run: Run, thread: Sequence[AnyMessage]) -> None:
        if reply := next((message for message in reversed(this_turn(thread)) if message.type == "ai"), None):
            self.keep_reply(run, reply)
        results = [(message.name, window.mark_of(message)) for message in this_turn(thread) if message.type == "tool"]
        run.report["tools"] = [{"name": name, **mark} for name, mark in results if mark]
        with timing(run.report, "extract_facts"):
            if not self.background:
                self.learner.extract_from(run)

    def finish(self, run: Run) -> None:
        with timing(run.report, "dedupe_store"):
            self.learner.store_from(run)
            if run.message:
                self.learner.summarize_if_due(run, background=self.background)
        self.close(run)

    def close(self, run: Run) -> None:
        """Also for a turn that ends in an error: its message is on disk, and its numbers count."""
        if run.message:
            run.report["pending"] |= self.background
            with tolerating(run.report, "store"):
                keep_stats(run.records, run.message, stats_of(run.report))
            self.learner.memory._wake(run.request.user_id)

    def _keep_new(self, run: Run, new: Sequence[AnyMessage], question: HumanMessage | None) -> None:
        """A history that comes with the first message is stored as an import is: searchable, but not extracted."""
        request, asked = run.request, unanswered(new)
        history = to_records(new[: len(new) - len(asked)], run.thread_id, request.now, extract=False)
        records = history + to_records(asked, run.thread_id, request.now, extract=True, metadata=request.metadata)
        if records and not request.incognito:
            with tolerating(run.report, "store"):
                stored = append(run.records, records, even_unindexed=True)
                run.message = next((m for m in stored if question and m.id == question.id), None)

    def _unstored(self, run: Run, question: HumanMessage) -> Message:
        """Placed past the end of its thread, so that "forget that" cannot take an older message for the last one."""
        [message] = to_records([question], run.thread_id, run.request.now, extract=False)
        return replace(message, position=run.records.count(Message, thread_id=run.thread_id) + BATCH)

    def _read_thread(self, run: Run, thread: Sequence[AnyMessage], trimmed: bool) -> None:
        """Bring in what the store knows of this thread: what was removed from it, and what came before the window."""
        run.copies = window.look_up(thread, run.records, run.thread_id, self.learner.limits.window)
        if run.forgotten:
            run.copies = window.with_unstored_blanked(run.copies, thread, run.forgotten)
        question = last_user_message(thread)
        if question and not run.request.incognito:
            run.message = run.copies.stored.get(question.id)
        shown = self._window(run, thread)
        positions = [run.copies.stored[m.id].position for m in shown if m.id in run.copies.stored]
        unsummarized: list[Message] = []
        if positions and (trimmed or len(shown) < len(thread)):
            run.summary, run.window_start = read_summary(run.records, run.thread_id), min(positions)
            since = max(run.summary.covers, run.window_start - 3 * BATCH)
            unsummarized = messages_between(run.records, run.thread_id, since, run.window_start)
            shown = self._window(run, thread)
        text = run.message.text if run.message and run.message.blanked else run.turn.text
        run.turn = replace(run.turn, text=text, window=shown, summary=run.summary.text, unsummarized=unsummarized)

    def _window(self, run: Run, thread: Sequence[AnyMessage]) -> list[AnyMessage]:
        recent = window.recent_messages(thread, self.learner.limits.window)
        question, stored = last_user_message(recent), run.copies.stored
        summarized = [i for i, m in enumerate(recent) if m.id in stored and stored[m.id].position < run.summary.covers]
        recent = recent[summarized[-1] + 1 :] if summarized and question in recent[summarized[-1] + 1 :] else recent
        current = window.without_removed(recent, run.copies)
        # The model must read a request to forget before it can answer it, though the store has already blanked it.
        current = [run.question if run.question and m.id == run.question.id else m for m in current]
        return window.sendable(window.within(current, run.budget, run.count))
