"""Which files of which commits decide a model's result, found without loading the model."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache

from ulpgate.config.catalogue import known_model
from ulpgate.config.models import ModelSource, QualityModel
from ulpgate.config.sections import Config, GeneratedSuite, ModelSuite, Suite
from ulpgate.planning.git import LFS_POINTER, Repository

TOKENIZER = "tokenizer.json"
_DATA = (".npz", ".txt", ".csv", ".tsv", ".json", ".jsonl")
# In protobuf, a weight's `external_data` entry: the key `location`, and then its value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x00-\x7f]|[\x80-\xff][\x01-\x7f])")


@dataclass(frozen=True)
class Commits:
    repository: Repository
    head: str
    base: str | None
    tip: str
    """The target branch's newest commit, which the policy comes from."""

    def deciding_files(self, model: ModelSource, is_built: bool) -> list[str | None]:
        """The identities of a model's reference, inputs and answers, where a worker takes them."""
        wanted: list[tuple[str, str | None]] = [(path, self.tip) for path in model.policy_files]
        found: list[str | None] = []
        if model.path:
            # The tip's copy says which precision is meant, and stands in if base has none.
            # Base's copy is the default reference, and gives the interface that head must keep.
            wanted += [(model.place, self.tip), (model.place, self.base)]
        elif not model.hub:
            found.append(known_model(model.name).checkpoint.revision)
        if model.is_group:
            wanted.append((model.place, self.head))
            found += [self.base] * is_built
        if isinstance(model, QualityModel) and (model.scorer_file or not model.tokenizer):
            found.append(self._implied_files(model))
        for path, sha in wanted:
            # What git does not track comes from base's build.
            found += self._identities(path, sha) or self._identities(path, self.head) or [self.base]
        return found

    def _implied_files(self, model: QualityModel) -> str | None:
        """A scorer may import any file, and a tokenizer is looked for beside the model."""
        if model.scorer_file:
            return self.tip
        folder = posixpath.dirname(model.place)
        beside = (posixpath.join(each, TOKENIZER) for each in (folder, posixpath.dirname(folder)))
        return next(filter(None, (self.repository.identity(self.tip, p) for p in beside)), None)

    def policy_copy(self, path: str) -> str | None:
        """The identity of the target branch's copy of a file, or else of head's."""
        return self.repository.identity(self.tip, path) or self.repository.identity(self.head, path)

    def is_outdated(self, model: ModelSource) -> bool:
        """Whether the tip has a new model with new answers, and the change leaves the model alone.

        The old model would miss them on both sides, and base would then excuse any fault.
        """
        if not (model.path and model.has_own_answers and self.base):
            return False
        base, head, tip = self._versions(model.place)
        if not (tip and base == head != tip):
            return False
        versions = map(self._versions, model.policy_files)
        return any(new and old != new for old, _, new in versions)

    def is_changed_and_gone(self, path: str) -> bool:
        """Whether head edits a file that the tip has moved, so the merged file goes untested."""
        base, head, tip = self._versions(path)
        return bool(base and head) and base != head and not tip

    def _versions(self, path: str) -> list[list[str | None]]:
        return [self._identities(path, sha) for sha in (self.base, self.head, self.tip)]

    def _identities(self, path: str, sha: str | None) -> list[str | None]:
        """The hashes of a file and of its weight files. Empty if the commit lacks it."""
        if not (sha and self.repository.identity(sha, path)):
            return []
        return [
            self.repository.identity(sha, each) for each in of_model(self.repository, sha, path)
        ]


def models_of(suite: Suite) -> tuple[ModelSource, ...]:
    return suite.models if isinstance(suite, ModelSuite) else ()


def pattern_files(suite: Suite) -> tuple[str, ...]:
    return suite.pattern_files if isinstance(suite, GeneratedSuite) else ()


def of_policy(repository: Repository, sha: str, config: Config | None) -> list[str]:
    """The files that count as they are on the target branch, with the weights of references."""
    suites = (config.suites if config else {}).values()
    paths = {path for suite in suites for model in models_of(suite) for path in model.policy_files}
    files = {file for path in paths for file in of_model(repository, sha, path)}
    return sorted(files.union(*map(pattern_files, suites)))


def of_model(repository: Repository, sha: str, path: str) -> list[str]:
    """The graph's file, and those of its external weights."""
    folder = posixpath.dirname(path)
    if path.endswith(_DATA) or not (blob := repository.followed_blob(sha, path)):
        return [path]
    if (names := _weight_files(repository, blob)) is None:
        # The graph cannot be read here, so any file that Git LFS keeps beside it may be a weight.
        return sorted({path, *repository.lfs_files(sha, folder)})
    return [path, *(posixpath.join(folder, name) for name in names)]


@lru_cache(maxsize=1024)
def _weight_files(repository: Repository, blob: str) -> tuple[str, ...] | None:
    content, names = repository.content(blob), set()
    if content.startswith(LFS_POINTER):
        return None
    for found in _LOCATION.finditer(content):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        names.add(content[found.end() : found.end() + length].decode(errors="replace"))
    return tuple(sorted(posixpath.normpath(name) for name in names if name.isprintable()))
