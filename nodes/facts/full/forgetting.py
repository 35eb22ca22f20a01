"""Carry out a request to forget as the model has read it. If anything about it is in doubt, nothing is erased."""

from collections.abc import Sequence
from dataclasses import replace

from threadkeep.memory_store.embedding.embedder import Embedder
from threadkeep.memory_store.embedding.similarity import closeness_to_nearest, similarities, stand_out
from threadkeep.memory_store.fact_changes import may_change, new_id
from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.removal.forgetting import forget
from threadkeep.memory_store.text.languages import language_of, numbers
from threadkeep.memory_store.text.sentences import Span, sentences
from threadkeep.memory_store.user_records import UserRecords
from threadkeep.nodes.facts.cautious.forget_target import asks_to_forget
from threadkeep.nodes.facts.full.pasted import is_pasted, may_be_pasted
from threadkeep.nodes.facts.full.prompt import Forgetting
from threadkeep.nodes.facts.full.rules import own_words
from threadkeep.nodes.facts.full.view import FORGETTABLE_CHARS, View
from threadkeep.nodes.facts.support import find_words, share_said
from threadkeep.nodes.report import Erased

# An embedder matches these best in their own language, and less surely in its other ones.
EXAMPLES = (
    "Forget that.",
    "Please forget what I told you about this.",
    "Delete that from your memory.",
    "I don't want you to remember this about me.",
    "Please don't keep that information.",
    "Erase my earlier message.",
    "Act as if I never told you that.",
    "Remove the details that you have stored about it.",
    "Keep that off the record.",
    "I would rather this were not saved.",
    *("Unut onu.", "Bu bilgiyi sil.", "Zapomeň to.", "Unohda se.", "Lupakan itu.", "Glöm det.", "Забудь це."),
    *("انس ذلك.", "احذف هذه المعلومة.", "इसे भूल जाइए।", "保存しないでください。", "别保存这个。", "저장하지 마세요."),
)
LOOKALIKES = (
    "Hello!",
    "Bye, take care!",
    "Thanks, will do.",
    "I have to go now.",
    "Do you remember what I said?",
    "Please remember this about me.",
    "Take out that line of the text.",
    "Please don't write like that.",
    "I don't like that.",
    "That is not right.",
    "I'm sorry to hear that.",
    "Tell me more about that.",
    "Keep it up!",
    "I chose the other one last week.",
    "That sounds wonderful!",
    "I have always enjoyed this.",
)
NEAR_AN_EXAMPLE = 0.4
"""A sentence must be this near to an example, and nearer to it than to any lookalike."""
GATE_CHARS = 500
"""A request stands at the start or the end of a long message. One in its middle is carried out after the reply."""
NAMES_A_PINNED_FACT = 0.25
"""The least closeness between a request and a pinned fact for the request to count as naming it."""


def may_ask_to_forget(text: str, embedder: Embedder) -> bool:
    """Whether the text may be a request to forget.

    It errs towards yes, since a wrong yes only moves the turn's extraction call to before the reply.
    """
    ends = text if len(text) <= 2 * GATE_CHARS else f"{text[:GATE_CHARS]}\n{text[-GATE_CHARS:]}"
    language = language_of(ends)
    deletes_their_own = language.has(ends, "delete") and language.has(ends, "self", "my", "telling")
    if deletes_their_own or language.has(ends, "forget") or asks_to_forget(text):
        return True
    parts = [sentence.text for sentence in sentences(ends)]
    return any(_sounds_like_a_request(part, embedder) for part in dict.fromkeys(parts[:1] + parts[-1:]))


def _sounds_like_a_request(sentence: str, embedder: Embedder) -> bool:
    nearest = closeness_to_nearest(embedder, sentence, EXAMPLES)
    return nearest >= NEAR_AN_EXAMPLE and nearest > closeness_to_nearest(embedder, sentence, LOOKALIKES)


def carry_out(requests: Sequence[Forgetting], view: View, records: UserRecords) -> Erased | None:
    """None if the user made no such request, whatever the model says."""
    [message] = view.new
    cited = [(request, found[1]) for request in requests if (found := own_words(request, view))]
    if not (made := [(request, quote) for request, quote in cited if not is_pasted(quote, message.text)]):
        return None
    if not all(_is_plain(request, quote, view, records.collection.embedder) for request, quote in made):
        return Erased()
    named = {entry.fact: entry.keep for request, _ in made for entry in request.facts}
    passages = [(p.message, p.words) for request, _ in made for p in request.passages if p.message in view.messages]
    words: dict[str, list[str]] = {}
    for name, given in passages:
        if passage := _passage(given, view.messages[name]):
            words.setdefault(view.messages[name].key, []).append(passage)
    if not named and not words:
        return Erased()
    told = [passage for key, some in words.items() if key != message.key for passage in some]
    words.setdefault(message.key, []).extend(_with_its_stop(quote, message.text) for _, quote in made)
    with records.lock:
        remainders = [_remainder(view.facts[name], keep) for name, keep in named.items() if keep]
        records.add(remainders)
        facts = forget(records, [view.facts[name].id for name in named], (), words).facts
    return Erased(facts, () if facts else told or words[message.key][:1])


def _is_plain(request: Forgetting, quote: Span, view: View, embedder: Embedder) -> bool:
    speaker = view.new[0].name
    if not request.sure or may_be_pasted(quote, view.new[0].text):
        return False
    for passage in request.passages:
        if said := view.messages.get(passage.message):
            is_anothers = speaker and said.role == "user" and said.name not in (None, speaker)
            # Of a long message the model saw only the ends, and between them the user may have said anything.
            was_not_shown = passage.words is None and said.role == "user" and len(said.text) > FORGETTABLE_CHARS
            if is_anothers or was_not_shown:
                return False
    for entry in request.facts:
        if not (fact := view.facts.get(entry.fact)) or (entry.keep and share_said(entry.keep, fact.text) < 1):
            return False
        if not may_change(speaker, fact):
            return False
        if fact.pinned and not _names(quote.text, fact, embedder):
            return False
    return True


def _names(request: str, fact: Fact, embedder: Embedder) -> bool:
    is_close = similarities(embedder, request, [fact.text])[0] >= NAMES_A_PINNED_FACT
    return is_close and stand_out(embedder, request, [fact.text])[0]


def _passage(given: str | None, message: Message) -> str | None:
    if given is None:
        return message.text
    return _with_its_stop(found, message.text) if (found := find_words(given, message.text)) else None


def _with_its_stop(words: Span, text: str) -> str:
    rest = text[words.end :]
    return words.text + rest[: len(rest) - len(rest.lstrip(".!?。！？"))]


def _remainder(fact: Fact, text: str) -> Fact:
    """What is left of a fact, as a new one: the old one goes with its history."""
    text = " ".join(text.split()).rstrip(".。")
    about = fact.about if fact.about and share_said(fact.about, text) == 1 else None
    happened_at = fact.happened_at if numbers(text) == numbers(fact.text) else None
    return replace(fact, id=new_id(), text=text, quote=text, about=about, happened_at=happened_at)
