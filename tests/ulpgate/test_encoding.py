"""Windows-1252 is told from UTF-8 that has a broken character."""

import pytest

from ulpgate.encoding import decode


@pytest.mark.parametrize("text", ["é", "5 µs", "naïve – 3 €\n"])
def test_a_short_windows_1252_file(text):
    assert decode(text.encode("cp1252")) == text


def test_a_broken_character_spoils_no_other():
    assert decode("café: 5 µs █".encode()[:-1] + b"\n") == "café: 5 µs \ufffd\n"
