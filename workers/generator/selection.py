"""Which of a suite's cases are to be run: those that its globs match, and that the job asks for."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ulpgate.messages.results import family_of
from workers.generator.examples import Example


class Selection:
    def __init__(self, globs: Sequence[str], only: Collection[str] | None = None) -> None:
        """A glob with no dot stands for whole families."""
        self._globs = {glob: glob if "." in glob else f"{glob}.*" for glob in globs}
        self._only = only
        self.unmatched = set(globs)
        """The globs that no example has matched so far."""
        self._families: set[str] = set()

    @property
    def is_partial(self) -> bool:
        return self._only is not None

    def wants_family(self, family: str) -> bool:
        self._families.add(family)
        is_asked_for = self._only is None or family in map(family_of, self._only)
        return is_asked_for and any(fnmatchcase(family, family_of(g)) for g in self._globs.values())

    def hint(self, glob: str) -> str:
        """The families that an unmatched glob may have meant, as the end of a message."""
        by_lower = {name.lower(): name for name in sorted(self._families)}
        close = get_close_matches(family_of(glob).strip("*").lower(), by_lower)
        return f"; the nearest families: {', '.join(by_lower[it] for it in close)}" if close else ""

    def wants(self, example: Example, case: str = "") -> bool:
        """`case` is the name of its result, where that is not its own."""
        matching = {glob for glob, full in self._globs.items() if fnmatchcase(example.name, full)}
        self.unmatched -= matching
        return bool(matching) and (self._only is None or (case or example.name) in self._only)
