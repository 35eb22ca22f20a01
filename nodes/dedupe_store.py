"""The last node: decide whether each candidate repeats or replaces a known fact, write it, and summarise if due."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel

from threadkeep.memory_store import pending
from threadkeep.memory_store.embedding.kinds import guess_kinds
from threadkeep.memory_store.facts import learn_from
from threadkeep.memory_store.lease import deciding
from threadkeep.memory_store.long_term import LongTermMemory, records_of
from threadkeep.memory_store.messages import index_stragglers, messages_between
from threadkeep.memory_store.records import Candidate, Decision, Kind, Message
from threadkeep.memory_store.search.queries import cosine_of
from threadkeep.memory_store.summaries import advance_summary
from threadkeep.memory_store.text.languages import language_of
from threadkeep.nodes.extract_facts import candidates_in, leave_pending
from threadkeep.nodes.facts.lines import LONGEST_LINE
from threadkeep.nodes.facts.relations import Pair
from threadkeep.nodes.limits import budget_for
from threadkeep.nodes.model.memory_call import ItemPrompt, ask, numbered, object_of, one_of
from threadkeep.nodes.prompt.summarize import BATCH, summarize
from threadkeep.nodes.report import Report, empty_report, note_learned, note_rejected, timing, tolerating
from threadkeep.nodes.run import Run, Setup

CATCH_UP = 2
"""How many left-over messages a turn takes on when there is no background worker."""
CALLS_A_TURN = 2


def step(run: Run) -> None:
    with timing(run.report, "dedupe_store"):
        if run.message:
            if not run.setup.background and not run.report["pending"]:
                _learn(run, run.message)
            _summarize_if_due(run)
    run.close()


def decide_on_queued(setup: Setup, user_id: str, message: Message, report: Report | None = None) -> Sequence[Decision]:
    """Extract and dedupe at once, for a message that is taken from the queue."""
    memory, report = setup.memory.user(user_id), report or empty_report()
    return _decisions(setup, memory, candidates_in(setup, records_of(memory), message, report), report)


def catch_up(run: Run, waiting: Sequence[Message]) -> bool:
    """Learn from the first few of these messages, other than the turn's own. Says whether there were any."""
    others = [message for message in waiting if not run.message or message.key != run.message.key][:CATCH_UP]
    decide = partial(decide_on_queued, run.setup, report=run.report)
    for message in others:
        note_learned(run.report, pending.attempt(run.records, message, decide))
    return bool(others)


def _learn(run: Run, message: Message) -> None:
    with tolerating(run.report, "catch_up"):  # older messages first, so that the newer word is the last
        index_stragglers(run.records)
        catch_up(run, pending.due(run.records, CATCH_UP + 1))
    if run.candidates is None:
        return
    try:
        with deciding(run.records):
            decisions = _decisions(run.setup, run.memory, run.candidates, run.report)
            note_learned(run.report, learn_from(run.records, message, decisions))  # this is where facts are written
    except Exception as error:  # noqa: BLE001 - models and plug-ins can raise anything
        leave_pending(run, "dedupe_store", error)


def _decisions(setup: Setup, memory: LongTermMemory, candidates: Sequence[Candidate], report: Report) -> list[Decision]:
    if not candidates:
        return []
    decisions = setup.metered("dedupe", report, lambda: list(setup.dedupe(candidates, memory, setup.memory_llm)))
    note_rejected(report, [decision.candidate for decision in decisions])
    return decisions


def _summarize_if_due(run: Run) -> None:
    behind = run.window_start - run.summary.covers
    is_bulky = sum(len(message.text) for message in run.turn.unsummarized) > run.budget and behind >= BATCH // 2
    has_a_call_left = run.report["tokens"]["memory_calls"] < CALLS_A_TURN
    if behind >= 2 * BATCH or (has_a_call_left and (behind >= BATCH or is_bulky)):
        if run.setup.background:  # it is no loss if this never finishes: the next turn finds it still due
            threading.Thread(target=_summarize, args=[run, empty_report()], daemon=True).start()
        else:
            _summarize(run, run.report)


def _summarize(run: Run, report: Report) -> None:
    setup, old = run.setup, run.summary
    with tolerating(report, "summary"):
        for start in range(old.covers, run.window_start, 3 * BATCH):  # more than once only past deleted messages
            if messages := messages_between(
                run.records, run.thread_id, start, min(run.window_start, start + 3 * BATCH)
            ):
                budget = budget_for(setup.limits, setup.memory_llm)
                call = partial(summarize, old.text, messages, setup.memory_llm, budget, setup.limits.count_tokens)
                advance_summary(run.records, old, *setup.metered("summarize", report, call))
                return


RELATED = 0.3
"""Facts less alike than this are not compared."""
NEIGHBOURS = 3
MAX_PAIRS = 12
"""What one call compares. The facts in any further pairs are both kept."""
TOKENS_PER_ANSWER = 50

RELATIONS = ("same", "changed", "both")
# Asked outright, a small model tells "changed" from "both" no better than chance. Naming the topics first helps it.
ONE_AT_A_TIME = ("home", "job", "name", "age", "contact", "marriage", "diet", "car", "other")
SEVERAL_AT_ONCE = ("pet", "health", "likes", "hobby", "language", "family", "travel", "origin")
_TOPIC = {"type": "string", "enum": [*ONE_AT_A_TIME, *SEVERAL_AT_ONCE]}


def _shown(old: str, new: str) -> str:
    return f'Old: "{old}" New: "{new}"'


def _example(old: str, new: str, *answer: str) -> tuple[str, dict[str, Any]]:
    return numbered([_shown(old, new)]), {"1": dict(zip(("old", "new", "label"), answer, strict=True))}


PROMPT = ItemPrompt(
    name="dedupe",
    instructions=(
        f"Name the topic of the old and the new fact: {', '.join(ONE_AT_A_TIME + SEVERAL_AT_ONCE)}.\n"
        "Then label the pair: same (one meaning), changed (the old is no longer true) or both (both can be true)."
    ),
    examples=[
        _example("I collect coins", "I collect stamps", "hobby", "hobby", "both"),
        _example("I'm based in Quito", "I'm based in Lima", "home", "home", "changed"),
        _example("I teach in Bern", "I'm off to Cairo", "job", "travel", "both"),
        _example("I'm 30 years old", "My age is 30", "age", "age", "same"),
        _example("Мне нравится джаз", "Мне нравится рок", "likes", "likes", "both"),
        _example("I'm a clerk", "I became a judge", "job", "job", "changed"),
        _example("I rent in Riga", "I settled in Baku in May", "home", "home", "changed"),
    ],
    answer=object_of({"old": _TOPIC, "new": _TOPIC, "label": {"type": "string", "enum": list(RELATIONS)}}),
)


@dataclass(frozen=True)
class _Verdict:
    """The model's word on one pair."""

    old_topic: str
    new_topic: str
    label: str


def dedupe(candidates: Sequence[Candidate], memory: LongTermMemory, llm: BaseChatModel) -> list[Decision]:
    """One decision for each candidate, with at most one model call. Only reads; when unsure, both facts stay."""
    candidates = _with_kinds_checked(candidates, memory)
    pairs = {new: _pairs(new, memory) for new in candidates if not new.rejected}
    doubtful = [pair for group in pairs.values() for pair in group if _needs_model(pair, group)]
    doubtful = sorted(doubtful, key=lambda pair: -(pair.old.score or 0))[:MAX_PAIRS]
    verdicts = dict(zip(doubtful, _compare(doubtful, llm), strict=True)) if doubtful else {}
    return [_decide(new, pairs.get(new, []), verdicts) for new in candidates]


def _with_kinds_checked(candidates: Sequence[Candidate], memory: LongTermMemory) -> list[Candidate]:
    """Safety facts and instructions go into every prompt, so on those the embedder has a say too."""
    guesses = guess_kinds([new.text for new in candidates], memory.embeddings)
    return [replace(new, kind=_kind(new, guess)) for new, guess in zip(candidates, guesses, strict=True)]


def _kind(new: Candidate, guess: Kind) -> Kind:
    language = language_of(new.text)
    if new.kind == "instruction":
        is_statement = language.begins(new.text, "self", "my") and not language.has(new.text, "you")
        return guess if is_statement else "instruction"
    return "safety" if guess == "safety" else new.kind


def _pairs(new: Candidate, memory: LongTermMemory) -> list[Pair]:
    near = memory.query(new.text, NEIGHBOURS)
    return [Pair(new, replace(old, score=cosine_of(old))) for old in near if cosine_of(old) >= RELATED]


def _needs_model(pair: Pair, group: Sequence[Pair]) -> bool:
    settled = pair.is_denial or any(other.is_repeat for other in group)
    return not settled and (pair.may_repeat or pair.may_replace)


def _compare(pairs: Sequence[Pair], llm: BaseChatModel) -> Iterator[_Verdict]:
    question = numbered(_shown(pair.old.text[:LONGEST_LINE], pair.new.text) for pair in pairs)
    for answer in ask(llm, PROMPT, question, len(pairs), TOKENS_PER_ANSWER * len(pairs)):
        fields = answer if isinstance(answer, dict) else {"label": answer}
        old, new = (str(fields.get(side, "other")).lower() for side in ("old", "new"))
        yield _Verdict(old, new, one_of(fields.get("label"), RELATIONS))


def _decide(new: Candidate, pairs: Sequence[Pair], verdicts: Mapping[Pair, _Verdict]) -> Decision:
    repeats, replaces = [], []
    for pair in pairs:
        verdict = verdicts.get(pair)
        if pair.is_repeat or (verdict and verdict.label == "same" and pair.may_repeat):
            repeats.append(pair.old.id)
        elif pair.is_denial or (verdict and pair.may_replace and _has_changed(pair, verdict)):
            replaces.append(pair.old.id)
    return Decision(new, repeats=next(iter(repeats), None), replaces=tuple(replaces))


def _has_changed(pair: Pair, verdict: _Verdict) -> bool:
    """The model and the words must each give a reason."""
    same_topic = verdict.old_topic == verdict.new_topic
    if verdict.label != "changed":
        return (same_topic and pair.announces_change) or (verdict.label == "same" and pair.is_correction)
    if pair.is_correction or pair.shares_object or pair.says_now:
        return True
    if same_topic:
        return verdict.new_topic in ONE_AT_A_TIME or not pair.is_parallel
    return "other" in (verdict.old_topic, verdict.new_topic) and not pair.is_parallel
