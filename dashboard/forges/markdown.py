"""Escapes users' text for a forge's Markdown.

A backslash stops neither an @mention nor a #reference, which forges find after rendering. Only a
code span stops everything, so any word that is not plain goes in one.
"""

import re
from itertools import groupby

from ulpgate.messages.base import shorten

_PLAIN_WORD = re.compile(r"(?!.*www\.)[(“]?[+−-]?[^\W_]+([-'][^\W_]+|[.,]\d+)*%?[)”]?[.,;:]?")
# Forges disagree on how to escape a bar in a table, so a look-alike replaces it.
_LOOK_ALIKES = str.maketrans({"`": "'", "|": "│"})


def code(text: str, limit: int = 200) -> str:
    return f"`{_one_line(text, limit).translate(_LOOK_ALIKES) or ' '}`"


def prose(text: str, limit: int = 400) -> str:
    """Ordinary words as they are, and the rest as code. It must not start a line."""
    runs = groupby(_one_line(text, limit).split(), lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(
        " ".join(words) if is_plain else code(" ".join(words), limit) for is_plain, words in runs
    )


def block(text: str) -> str:
    """A fenced block of shell commands. Empty if they cannot be shown both exactly and safely."""
    lines = text.split("\n")
    # GitLab finds quick actions with a parser of its own, so not even a fence may hold one.
    is_safe = all(line.isprintable() and not line.lstrip().startswith("/") for line in lines)
    return f"```sh\n{text}\n```" if is_safe and "```" not in text and len(text) < 2000 else ""


def _one_line(text: str, limit: int) -> str:
    printable = "".join(each if each.isprintable() else " " for each in text)
    return shorten(" ".join(printable.split()), limit)
