"""Text as a sparse BM25 vector, in any language and with no setting.

A word is stemmed by its script, not by a guess at its language, so a query and a message always agree.
Each stem also gives its first letters as a term, so that word forms also match in other languages of that script.
Stored vectors depend on all of this: terms may be added, but changing or removing one needs a migration.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from zlib import crc32

import regex
from qdrant_client import models

from threadkeep.memory_store.text.stemming import stem

K1, B = 1.2, 0.75
TYPICAL_WORDS = 40
ROOT_LETTERS = 4

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
"""Scripts in which spaces do not mark off stems. They are read as characters and pairs of characters."""

_WORD = regex.compile(rf"[{UNSPACED}]+|\d+|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+", regex.V1)
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+")  # the same for ASCII, and three times as fast
_IS_UNSPACED = regex.compile(rf"[{UNSPACED}]").match
_IDENTIFIER = regex.compile(r"(?<![a-z0-9])[a-z0-9]++(?:[-_./][a-z0-9]++){0,8}")
_LATIN_ACCENTS = regex.compile(r"(?<=[a-z])\p{Mn}+")
_STEMMERS = {
    "CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "ARMENIAN": "armenian", "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}  # fmt: skip
# No stemmer links these, and a question asks "did I buy" of a message that says "I bought".
_IRREGULAR = dict(
    pair.split(":")
    for pair in """
    ate:eat became:become began:begin bought:buy broke:break broken:break brought:bring built:build came:come
    caught:catch children:child chose:choose chosen:choose drank:drink drawn:draw drew:draw driven:drive drove:drive
    eaten:eat fell:fall felt:feel flew:fly flown:fly forgot:forget fought:fight found:find gave:give given:give gone:go
    got:get grew:grow grown:grow heard:hear held:hold kept:keep knew:know led:lead left:leave lost:lose made:make
    met:meet paid:pay ran:run rode:ride sang:sing saw:see seen:see sent:send slept:sleep sold:sell spent:spend
    stole:steal stolen:steal swam:swim taken:take taught:teach thought:think threw:throw took:take went:go won:win
    wore:wear written:write wrote:write
    """.split()  # noqa: SIM905
)
# Aids to reading that most writers leave out: Hebrew and Arabic vowel points, the tatweel, stress on a Cyrillic vowel,
# and invisible hints for hyphenation.
_READING_AIDS = regex.compile(
    r"[[\u0591-\u05c7\u0610-\u061a\u064b-\u0652\u0670\u06d6-\u06ed]&&\p{Mn}]|[\u0640\u00ad\u2060]"
    r"|(?<=\p{Cyrillic}\u0308?)(?<![гкГК])[\u0300\u0301]",
    regex.V1,
)
# Marks that belong to the spelling but are often not typed: Greek accents, the hamza, Syriac points, the nukta.
_OFTEN_OMITTED = regex.compile(r"(?<=[\p{Arabic}\p{Syriac}\p{Greek}])\p{Mn}+|\u093c")
# Letters that are often typed as another, and that Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans("łøđıٱىیک", "lodiاييك")


def fold(text: str) -> str:
    """Without the differences of case, width and Latin accents."""
    if text.isascii():
        return text.lower()
    plain = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain).replace("ё", "е")


def without_reading_aids(text: str) -> str:
    return text if text.isascii() else _READING_AIDS.sub("", text)


def unmarked(text: str) -> str:
    """Folded, and without the marks that are optional in its script, so that both spellings of a word are equal."""
    if text.isascii():
        return text.lower()
    bare = _OFTEN_OMITTED.sub("", without_reading_aids(unicodedata.normalize("NFD", fold(text))))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def tokens(text: str) -> list[str]:
    """Folded words and numbers, as the index reads them. A run of an unspaced script is one token."""
    return _split(fold(text))


def unmarked_tokens(text: str) -> list[str]:
    return _split(unmarked(text))


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(_IS_UNSPACED(word))


def stem_by_script(word: str) -> str:
    script = "" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]
    return stem(_IRREGULAR.get(word, word), _STEMMERS.get(script, "english"))


def is_irregular_past(word: str) -> bool:
    return word in _IRREGULAR


def irregular_forms(word: str) -> list[str]:
    base = _IRREGULAR.get(word, word)
    return [form for form, of in _IRREGULAR.items() if of == base]


def pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)]


def identifiers(text: str) -> list[str]:
    """Codes such as ZX-4471 without their punctuation, so that the whole code outranks its parts."""
    if not any(digit in text for digit in "0123456789"):
        return []
    codes = (code for code in _IDENTIFIER.findall(fold(text)) if not code.isalpha() and not code.isdigit())
    return ["".join(parts) for parts in map(_ASCII_WORD.findall, codes) if any(map(str.isdigit, parts))]


def document_vector(text: str) -> models.SparseVector:
    """BM25's term weights. Qdrant supplies the IDF at search time."""
    said = tokens(text)
    length = sum(len(word) / 2 if is_unspaced(word) else 1 for word in said)
    damping = K1 * (1 - B + B * length / TYPICAL_WORDS)
    counts = Counter(_indices(said, identifiers(text)))
    if not text.isascii() and (bare := unmarked_tokens(text)) != said:
        counts |= Counter(_indices(bare, ()))  # a word with optional marks is indexed under both spellings
    return models.SparseVector(indices=list(counts), values=[n * (K1 + 1) / (n + damping) for n in counts.values()])


def query_vector(said: Iterable[str], codes: Iterable[str] = ()) -> models.SparseVector:
    indices = sorted(set(_indices(said, codes)))
    return models.SparseVector(indices=indices, values=[1.0] * len(indices))


def _split(folded: str) -> list[str]:
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def _indices(said: Iterable[str], codes: Iterable[str]) -> list[int]:
    terms = list(codes)
    for word in said:
        if is_unspaced(word):
            terms += [*word, *pairs(word)]
        else:
            stemmed = stem_by_script(word)
            terms += [stemmed, (stemmed if word.isdigit() else stemmed[:ROOT_LETTERS]) + "*"]
    return [crc32(term.encode()) for term in terms]
