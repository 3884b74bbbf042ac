"""Which files of which commits decide a model's result, found without loading the model."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache

from ulpgate.config.catalogue import known_model
from ulpgate.config.sections import Config, Model, ModelSuite, Suite
from ulpgate.planning.git import LFS_POINTER, Repository

# In protobuf, a weight's `external_data` entry: the key `location`, and then its value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x00-\x7f]|[\x80-\xff][\x01-\x7f])")


@dataclass(frozen=True)
class Commits:
    repository: Repository
    head: str
    base: str | None
    tip: str
    """The target branch's newest commit, which the policy comes from."""

    def deciding_files(self, model: Model) -> list[str | None]:
        """The identities of a model's reference and inputs, where a worker takes them from."""
        if model.path is None:
            return [known_model(model.name).checkpoint.revision]
        # The tip's copy of the model says which precision is meant, and stands in if base has none.
        reference = (model.reference, self.tip) if model.reference else (model.path, self.base)
        wanted = [reference, (model.inputs, self.tip), (model.path, self.tip)]
        # What git does not track comes from base's build.
        found = [
            self._identities(path, sha) or self._identities(path, self.head) or [self.base]
            for path, sha in wanted
            if path
        ]
        return [identity for each in found for identity in each]

    def is_outdated(self, model: Model) -> bool:
        """Whether the tip has a new reference, for a model that the change leaves alone.

        The old model would miss it on both sides, and base would then excuse any fault.
        """
        if not (model.path and model.reference and self.base):
            return False
        old, new = (self._identities(model.reference, sha) for sha in (self.base, self.tip))
        base, head, tip = self._versions(model.path)
        return bool(new and tip) and old != new and base == head != tip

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


def models_of(suite: Suite) -> tuple[Model, ...]:
    return suite.models if isinstance(suite, ModelSuite) else ()


def of_policy(repository: Repository, sha: str, config: Config | None) -> list[str]:
    """The files that count as they are on the target branch: inputs, references, their weights."""
    models = [
        model for suite in (config.suites if config else {}).values() for model in models_of(suite)
    ]
    references = (model.reference for model in models if model.reference)
    files = {file for path in references for file in of_model(repository, sha, path)}
    return sorted(files | {model.inputs for model in models if model.inputs})


def of_model(repository: Repository, sha: str, path: str) -> list[str]:
    """The graph's file, and those of its external weights."""
    folder = posixpath.dirname(path)
    if not (blob := repository.followed_blob(sha, path)):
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
