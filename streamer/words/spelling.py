"""Writing text the way a recogniser does."""

import unicodedata

import regex

# Combining marks are the vowels of many scripts, and the two joiners stand inside their words.
_PART = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*"
_WORD = regex.compile(rf"{_PART}(?:'{_PART})*")


def spoken_words(text: str) -> list[str]:
    """The words of `text` in lower case, without punctuation."""
    plain = (
        unicodedata.normalize("NFC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    )
    return _WORD.findall(plain)
