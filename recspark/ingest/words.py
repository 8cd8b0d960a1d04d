"""The normal forms of tags and genres, and the words of free text."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

NO_GENRE = "(no genres listed)"

# Han, kana, Hangul and Thai: scripts that do not put spaces between words.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002fa1f"
# Indic vowel signs and other combining marks are part of a word, though not of \w.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_MARKS}]){{2,}})")
_MARKUP = re.compile(r"</?[a-z][^<>]*>|&#?\w+;|https?://\S+")
# They weigh little anyway, but would stand in `because` as if they were reasons.
_FUNCTION_WORD = re.compile(
    "the|an|and|or|but|of|to|in|on|at|by|for|from|with|into|as|is|are|was|were|be|has|have|"
    "it|its|his|her|their|this|that"
)


def normal_tag(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().strip()


def normal_genre(text: str) -> str:
    """Keep a genre's capitals, which are shown; they are ignored when genres are compared."""
    genre = unicodedata.normalize("NFKC", text).strip()
    return "" if genre.lower() == NO_GENRE else genre


def without_years(titles: pa.Array) -> pa.Array:
    """Two films of one year have nothing in common."""
    return pc.replace_substring_regex(titles, r"\b(18|19|20)\d\d\b", " ")


def words(text: str) -> list[str]:
    """Split text into words, and unspaced scripts into overlapping pairs of characters."""
    found = []
    for unspaced, word in _TOKEN.findall(_MARKUP.sub(" ", normal_tag(text))):
        if unspaced:
            found += [unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1))]
        elif not _FUNCTION_WORD.fullmatch(word):
            found.append(word)
    return found
