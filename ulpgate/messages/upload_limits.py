"""How large an upload may be. Every limit is far above what real tools write."""

from ulpgate.errors import InputError

MAX_BYTES = 100 * 2**20
"""All the files of one upload together, before and after decompression."""
MAX_FILES = 5000
TOO_MANY_FILES = f"more than {MAX_FILES:,} files; upload them in parts"
MAX_CASES = 500_000
MAX_METRICS = 200
"""For one case."""
MAX_ITEMS = 5_000_000
"""The elements, values or lines of one file."""
MAX_DEPTH = 200
"""How deep XML may nest. The JSON parser has the same limit built in."""
MAX_TRIAGED = 20_000
"""How many different failures are triaged. The rest are told apart by their message alone."""
MAX_LOG = 2**20
"""The characters of a failure's text that are kept."""


class TooLargeError(InputError):
    """An upload is over one of the limits."""
