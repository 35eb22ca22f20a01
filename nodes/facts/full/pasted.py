"""Tell the user's own words from text that they pasted or quoted, by the shape of the message. Pure."""

import regex

from threadkeep.memory_store.text.languages import language_of, words
from threadkeep.memory_store.text.sentences import Span, quoted_places

# Each pattern's group is text that follows some words of the user's own.
_FENCED = regex.compile(
    r'(```.*?(?:```|\Z)) | (""".*?""") | (^>[^\n]*) | (<(\w+)>.*?</\5>) | ^-{3,}[^\n]*\n(.*?)(?:^-{3,}|\Z)',
    regex.DOTALL | regex.MULTILINE | regex.VERBOSE,
)
_LETTER = regex.compile(
    r"""
    (?:[:?：？]|\n)[ ]*\n                           # after a lead-in or an empty line,
    ( (?: \p{Lu}[^\n.!?:]{0,30}[,，][ ]*\n          # a salutation on a line of its own
        | (?:From|To|Subject|Date|Sent):[^\n]*\n    # or a mail header
      ) .* )
    """,
    regex.DOTALL | regex.VERBOSE,
)
_LEAD_IN = regex.compile(r"([^\n.!?:：]{1,120}[:：])(?:\s|(?<=：))")
_ASKS_ABOUT_WHAT_FOLLOWS = regex.compile(r"[:：]\s|：|[?？][ ]*\n")


def is_pasted(cited: Span, message: str) -> bool:
    """Whether the cited words reach into a block that is surely not the user's, or lie within quotation marks."""
    blocks = [found.span() for found in _FENCED.finditer(message)]
    blocks += [found.span(1) for found in _LETTER.finditer(message)]
    blocks += [(found.end(), len(message)) for found in _LEAD_IN.finditer(message) if _hands_over(found[1])]
    if any(start < cited.end and cited.start < end for start, end in blocks):
        # Words of the user's own may frame a short piece of code.
        return not any(cited.start < start and end < cited.end for start, end in blocks)
    return quoted_places(message).issuperset(range(cited.start, cited.end))


def may_be_pasted(cited: Span, message: str) -> bool:
    """Also true of whatever follows a colon, or a question that ends a line.

    Such text may be pasted, so it is not trusted as a request to forget.
    """
    return is_pasted(cited, message) or bool(_ASKS_ABOUT_WHAT_FOLLOWS.search(message, 0, cited.start))


def _hands_over(lead_in: str) -> bool:
    """Whether the words before a colon ask for work on the text that follows: "could you shorten this note"."""
    language, said = language_of(lead_in), words(lead_in)
    last_words = range(max(1, len(said) - 3), len(said))
    pointers = [place.start for place in language.find(said, "pointing") if place.start in last_words]
    verb_and_pointer = any(language.content(said[start - 1]) for start in pointers)
    is_their_own = language.begins(lead_in, "remind") or language.has(lead_in, "telling", "self", "my", "always")
    return verb_and_pointer and not is_their_own
