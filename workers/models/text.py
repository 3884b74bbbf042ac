"""Reads a tokenizer, and gives the sample text as token ids, one list a line."""

import json
import re
import zlib
from pathlib import Path
from typing import BinaryIO

from tokenizers import CompiledTokenizer, Tokenizer

from ulpgate import paths
from ulpgate.config.catalogue import Checkpoint
from ulpgate.errors import FileError
from workers.graph.files import check_file
from workers.models.catalogue import cached, download, sizes_of


def read_tokenizer(file: Path) -> CompiledTokenizer:
    check_file(file)
    try:
        return Tokenizer.from_file(file).compile()
    except Exception as error:  # The library raises no narrower one.
        raise FileError(file, f"{file} is not a tokenizer.json: {error}") from error


def sample_text() -> str:
    return (paths.FIXTURES / "texts.txt").read_text(encoding="utf-8")


def tokenised_lines(checkpoint: Checkpoint) -> list[list[int]]:
    text = sample_text()
    if checkpoint.repository is None:
        return [_hashed_words(line, sizes_of(checkpoint).vocabulary) for line in text.splitlines()]

    def tokenise(file: BinaryIO) -> None:
        tokenizer = read_tokenizer(download(checkpoint, "tokenizer.json"))
        lines = [list(map(int, tokenizer.encode(line).ids)) for line in text.splitlines()]
        file.write(json.dumps(lines).encode())

    path = cached(checkpoint, f"tokens-{zlib.crc32(text.encode()):08x}.json", tokenise)
    lines: list[list[int]] = json.loads(path.read_bytes())
    return lines


def _hashed_words(line: str, vocabulary: int) -> list[int]:
    """Hash each word to a token id, since a seeded model has no tokenizer."""
    return [zlib.crc32(word.encode()) % vocabulary for word in re.findall(r"\w+|\S", line)]
