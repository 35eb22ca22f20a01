"""Work out what "forget that" refers to, and remove it. When in doubt nothing is removed, and the agent asks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel

from threadkeep.memory_store import removal
from threadkeep.memory_store.errors import ModelError
from threadkeep.memory_store.forgetting import BLANK, states
from threadkeep.memory_store.languages import akin, language_of, numbers
from threadkeep.memory_store.long_term import LongTermMemory, shelf_of
from threadkeep.memory_store.records import Fact, Forgotten, Message
from threadkeep.memory_store.sentences import all_clauses, is_question
from threadkeep.nodes.forget_wording import Order, is_order, orders_in
from threadkeep.nodes.lines import lines_of
from threadkeep.nodes.memory_call import Prompt, ask, numbered

log = logging.getLogger(__name__)

SHORTLIST = 4
SAME_TOPIC = 0.35
"""The least cosine between a request and a fact that it names in other words, as "my salary" names "I earn..."."""
MESSAGES_SEARCHED = 20

PROMPT = Prompt(
    name="forget",
    instructions="""A user made a request. For each numbered fact, answer "erase" if the request tells you to drop that \
very fact from your memory, and otherwise "keep".""",
    examples=[
        ("Request: Forget my age\n1. I was born in Lyon\n2. I am 52", {"1": "keep", "2": "erase"}),
        ("Request: Forget that I own a boat\n1. I own a bike", {"1": "keep"}),
        ("Request: Remove my surname from this letter\n1. My surname is Novak", {"1": "keep"}),
        ("Request: Delete where I study\n1. I study at McGill", {"1": "erase"}),
    ],
    answer={"type": "string", "enum": ["erase", "keep"]},
)
TOKENS_PER_ANSWER = 20


@dataclass(frozen=True)
class ForgetRequest:
    """What a message asks to have forgotten."""

    fact_ids: tuple[str, ...] = ()
    sentences: tuple[str, ...] = ()
    """Things that were said but never became facts."""
    wording: tuple[str, ...] = ()
    """The clauses that make the request. They are blanked too, if they name what is to go."""

    @property
    def unclear(self) -> bool:
        """Nothing matches, or several things do. Nothing is removed."""
        return not self.fact_ids and not self.sentences


def asks_to_forget(text: str) -> bool:
    """Whether the text may be a request to forget. It needs no model and no store."""
    return any(is_order(order.clause.text) for order in orders_in(text))


def forget_request(
    message: Message, earlier: Sequence[Message], memory: LongTermMemory, llm: BaseChatModel
) -> ForgetRequest | None:
    """What the message asks to have forgotten, or None if it asks no such thing. Only reads."""
    orders = [order for order in orders_in(message.text) if is_order(order.clause.text)]
    if not orders:
        return None
    facts = memory.facts()
    # Whatever else the message says will need both of the turn's model calls.
    judge = llm if len(orders) == 1 and not lines_of(message.text) else None
    answers = [
        _named(order, facts, message, memory, judge) if order.named else _just_said(order, message, earlier, facts)
        for order in orders
    ]
    requests = [request for request in answers if request is not None]
    if not requests:
        return None
    if any(request.unclear for request in requests):
        return ForgetRequest()
    return ForgetRequest(
        fact_ids=tuple(dict.fromkeys(id for request in requests for id in request.fact_ids)),
        sentences=tuple(dict.fromkeys(sentence for request in requests for sentence in request.sentences)),
        wording=tuple(order.clause.text for order, found in zip(orders, answers, strict=True) if found and order.named),
    )


def carry_out(request: ForgetRequest, message: Message, memory: LongTermMemory) -> Forgotten:
    """Remove what the request names. `message`, which made it, must already be stored, so that it is blanked too."""
    if request.unclear:
        return Forgotten()
    return removal.forget(shelf_of(memory), request.fact_ids, request.sentences, {message.key: request.wording})


def _just_said(order: Order, message: Message, earlier: Sequence[Message], facts: Sequence[Fact]) -> ForgetRequest:
    """ "Forget that": what the user said last or, if they only asked, the one fact that the assistant answered with."""
    if order.language.has(order.target, "all"):
        return ForgetRequest()
    if said := _statements(message.text[: order.clause.start]):
        return ForgetRequest(_ids([fact for fact in facts if states(said[-1], fact.text)]), (said[-1],))
    last = {earlier_one.role: earlier_one for earlier_one in earlier}
    if "user" not in last or orders_in(last["user"].text) or BLANK in last["user"].text:
        return ForgetRequest()
    if learned := [fact for fact in facts if last["user"].key in fact.sources]:
        return ForgetRequest(_ids(learned))
    if said := _statements(last["user"].text):
        return ForgetRequest(sentences=tuple(said)) if len(said) == 1 else ForgetRequest()
    reply = all_clauses(last["assistant"].text) if "assistant" in last else []
    echoed = [fact for fact in facts if any(states(clause.text, fact.text) for clause in reply)]
    # "Forget it" after an answer may only mean "never mind".
    asked_for_it = language_of(last["user"].text).is_personal(last["user"].text) and is_question(last["user"].text)
    return ForgetRequest(_ids(echoed) if len(echoed) == 1 and asked_for_it else ())


def _named(
    order: Order, facts: Sequence[Fact], message: Message, memory: LongTermMemory, llm: BaseChatModel | None
) -> ForgetRequest | None:
    """Look for the order's own words first, and only then for its meaning."""
    matches = _narrowed(order, [fact for fact in facts if _mentions(fact.text, order)])
    if matches and (order.is_anchored or (order.of_memory and all(_is_whole(f.text, order) for f in matches))):
        several = len(matches) > 1 and not order.language.has(order.target, "all")
        several = several and not all(_is_whole(fact.text, order) for fact in matches)
        return ForgetRequest(() if several else _ids(matches))
    if order.is_anchored:
        if past := _narrowed(order, [fact for fact in memory.history() if _mentions(fact.text, order)]):
            return ForgetRequest(_ids(past))
        found = memory.search_messages(order.target, MESSAGES_SEARCHED)
        said = (s for m in found if m.role == "user" and m.key != message.key for s in _statements(m.text))
        if sentences := tuple(dict.fromkeys(sentence for sentence in said if _mentions(sentence, order))):
            return ForgetRequest(sentences=sentences)
    if llm and (chosen := _meant(order, matches, memory, llm)):
        return ForgetRequest(_ids(chosen))
    return ForgetRequest() if order.is_anchored else None


def _meant(order: Order, matches: Sequence[Fact], memory: LongTermMemory, llm: BaseChatModel) -> list[Fact]:
    """The one fact that both the model and the embedder take the order to mean."""
    near = [fact for fact in memory.query(order.target, SHORTLIST) if (fact.score or 0) >= SAME_TOPIC]
    shortlist = list(matches[:SHORTLIST]) or [fact for fact in near if _could_be(fact, order)]
    if not shortlist:
        return []
    question = f"Request: {' '.join(order.clause.text.split())}\n{numbered(fact.text for fact in shortlist)}"
    try:
        answers = ask(llm, PROMPT, question, len(shortlist), TOKENS_PER_ANSWER * len(shortlist))
    except ModelError:
        log.warning("The memory model gave no usable answer on what to forget, so nothing was removed.")
        return []
    chosen = [fact for fact, answer in zip(shortlist, answers, strict=True) if answer == "erase"]
    return chosen if len(chosen) == 1 else []


def _could_be(fact: Fact, order: Order) -> bool:
    """An order that gives a number or a name means no fact that lacks it."""
    language = order.language
    names = language.names(order.clause.text) if language.code != "de" else set()
    return numbers(order.target) <= numbers(fact.text) and names <= set(language.content(fact.text))


def _mentions(text: str, order: Order) -> bool:
    stems = order.language.content(text)
    return all(any(akin(named, stem) for stem in stems) for named in order.named)


def _is_whole(text: str, order: Order) -> bool:
    """Whether the order repeats all of the text, and not just its topic."""
    return all(any(akin(named, stem) for named in order.named) for stem in order.language.content(text, "telling"))


def _narrowed(order: Order, matches: Sequence[Fact]) -> list[Fact]:
    """ "That I smoke" does not mean "my brother smokes", and a fact given word for word beats one that says more."""
    language = order.language
    if language.has(order.target, "all"):
        return list(matches)
    if language.has(order.target, "self") and not language.has(order.target, "my", "telling"):
        matches = [f for f in matches if language.owned(f.text) in (None, *order.named)]
    return [fact for fact in matches if _is_whole(fact.text, order)] or list(matches)


def _statements(text: str) -> list[str]:
    return [
        line.text
        for line in lines_of(text)
        if not line.asks and line.language.content(line.text, "polite") and _may_be_personal(line.text)
    ]


def _may_be_personal(text: str) -> bool:
    language = language_of(text)
    return language.is_personal(text) or not language.keeps_pronouns


def _ids(facts: Sequence[Fact]) -> tuple[str, ...]:
    return tuple(fact.id for fact in facts)
