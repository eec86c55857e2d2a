import re
from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from toolbay import Example, Help, ToolError, tool

WORD = re.compile(r'[^\s.,;:!?"()]+')

HELP = Help(
    when_to_use="To see what a text dwells on, or which words it overuses.",
    when_not_to_use="For a language that puts no spaces between its words.",
    examples=[Example("Find the top word", {"text": "tea for tea", "limit": 1}, "`tea`, twice")],
)


@dataclass
class Word:
    word: str
    count: int


@dataclass
class Ranking:
    total: Annotated[int, "How many words the text has."]
    words: list[Word]


@tool(effect="read_only", idempotent=True, help=HELP)
def top_words(
    text: Annotated[str, "The text to read."],
    limit: Annotated[int, "The most words to list.", {"minimum": 1, "maximum": 100}] = 10,
) -> Ranking:
    """List the most frequent words of a text, with exact counts."""
    counts = Counter(sorted(WORD.findall(text.lower())))
    if not counts:
        raise ToolError("no_words", "The text has no words.", hint="Give some prose.")
    return Ranking(counts.total(), [Word(word, count) for word, count in counts.most_common(limit)])
