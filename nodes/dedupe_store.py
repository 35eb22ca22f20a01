"""Decide whether each new fact repeats a known one, replaces it, or is true alongside it."""

from collections.abc import Mapping, Sequence

from langchain_core.language_models import BaseChatModel

from threadkeep.memory_store.errors import ModelError
from threadkeep.memory_store.long_term import LongTermMemory
from threadkeep.memory_store.records import Candidate, Decision
from threadkeep.nodes.memory_call import Prompt, ask, numbered
from threadkeep.nodes.relations import Pair

RELATED = 0.3
"""Facts less alike than this are not compared."""
NEIGHBOURS = 3
MAX_PAIRS = 12
"""What one call compares. The facts in any further pairs are both kept."""
TOKENS_PER_ANSWER = 20
RELATIONS = ("same", "changed", "both")

PROMPT = Prompt(
    name="dedupe",
    instructions="Compare.",
    examples=[],
    answer={"type": "string", "enum": list(RELATIONS)},
)


def dedupe(candidates: Sequence[Candidate], memory: LongTermMemory, llm: BaseChatModel) -> list[Decision]:
    """One decision for each candidate, with at most one model call. Only reads; when unsure, both facts stay."""
    pairs = {new: _pairs(new, memory) for new in candidates if not new.rejected}
    doubtful = [pair for group in pairs.values() for pair in group if _needs_model(pair, group)]
    doubtful = sorted(doubtful, key=lambda pair: -(pair.old.score or 0))[:MAX_PAIRS]
    verdicts = _compare(doubtful, llm) if doubtful else {}
    return [_decide(new, pairs.get(new, []), verdicts) for new in candidates]


def _pairs(new: Candidate, memory: LongTermMemory) -> list[Pair]:
    return [Pair(new, old) for old in memory.query(new.text, NEIGHBOURS) if (old.score or 0) >= RELATED]


def _needs_model(pair: Pair, group: Sequence[Pair]) -> bool:
    settled = pair.is_denial or any(other.is_repeat for other in group)
    return not settled and (pair.may_repeat or pair.may_replace)


def _compare(pairs: Sequence[Pair], llm: BaseChatModel) -> dict[tuple[Candidate, str], str]:
    question = numbered(f'Before: "{pair.old.text}" Now: "{pair.new.text}"' for pair in pairs)
    answers = [str(a).strip().lower() for a in ask(llm, PROMPT, question, len(pairs), TOKENS_PER_ANSWER * len(pairs))]
    if not set(answers) <= set(RELATIONS):
        raise ModelError("The memory model answered with a label that it was not offered.")
    return {(pair.new, pair.old.id): answer for pair, answer in zip(pairs, answers, strict=True)}


def _decide(new: Candidate, pairs: Sequence[Pair], verdicts: Mapping[tuple[Candidate, str], str]) -> Decision:
    repeats, replaces = [], []
    for pair in pairs:
        verdict = verdicts.get((new, pair.old.id))
        # A model that calls a correction "same" has still seen that the two are about one thing.
        changed = verdict == "changed" or (verdict == "same" and pair.is_correction)
        if pair.is_repeat or (verdict == "same" and pair.may_repeat):
            repeats.append(pair.old.id)
        elif pair.is_denial or (changed and pair.may_replace):
            replaces.append(pair.old.id)
    return Decision(new, repeats=next(iter(repeats), None), replaces=tuple(replaces))
