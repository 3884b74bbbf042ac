"""Finds a model's files: each side's own copy, and those that a change may not supply."""

import contextlib
import filecmp
from dataclasses import dataclass, replace
from pathlib import Path

from ulpgate.config.catalogue import known_model
from ulpgate.config.models import HubFile, ModelSource
from ulpgate.config.sections import FILE_NAME, Environment
from ulpgate.errors import FileError, InputError
from ulpgate.messages.results import CaseResult, Cause, Outcome
from ulpgate.planning.model_files import TOKENIZER
from workers.checks.assignment import Assignment
from workers.graph.files import read_structure
from workers.graph.model_files import ModelFiles
from workers.graph.operators import is_quantised
from workers.host import process
from workers.host.failures import NoSignalError, unusable_file
from workers.host.workspace import Workspace
from workers.models import catalogue, hub


@dataclass(frozen=True)
class Source:
    model: ModelSource
    assignment: Assignment

    @property
    def file(self) -> Path:
        """A relative path if each side runs its own copy. May download or build the file."""
        source, places = self.model.source, self.assignment
        if source is None:
            return catalogue.build(known_model(self.model.name))
        if isinstance(source, HubFile):
            return hub.fetch(source)
        own = (root / source for root in (places.base_root, places.head.root) if root)
        is_from_tip = source in places.from_tip or not any(map(Path.exists, own))
        if places.policy_root and is_from_tip and (places.policy_root / source).exists():
            return places.policy_root / source
        return Path(source)

    @property
    def on_base(self) -> Path | None:
        """The copy that head's takes the place of, if there is one."""
        root = self.assignment.base_root
        return root / self.file if root and (root / self.file).exists() else None

    @property
    def readable_on_base(self) -> Path | None:
        with contextlib.suppress(InputError):
            return self.on_base and ModelFiles.of(self.on_base).graph
        return None

    @property
    def intended(self) -> Path:
        """The copy that says which precision and inputs are meant, so that a change cannot."""
        own = self.assignment.head.root / self.file
        try:
            merged = self.assignment.policy_file(self.file)
            read_structure(merged)
        except InputError:  # This change may be the one that mends the file.
            return own
        return merged

    @property
    def reference(self) -> Path:
        """The ONNX file whose answers count as right."""
        if self.model.reference:
            return self.answers(self.model.reference)
        if self.on_base:
            return self.on_base
        own = self.assignment.head.root / self.file
        is_unanswered = self.assignment.base_root and not self.model.has_own_answers
        if is_unanswered and is_quantised(read_structure(self.new_copy).graph):
            raise self.lacks_a_reference()
        return own

    @property
    def new_copy(self) -> Path:
        """Head's, of a file that base lacks."""
        self._require_base_build(self.file)
        return self.assignment.head.root / self.file

    def lacks_a_reference(self) -> NoSignalError:
        return NoSignalError(
            f"{self.file} is new and quantised, and could only be compared with itself; "
            "name the model that it was made from as its `reference`"
        )

    def tokenizer(self, named: str | HubFile | None) -> Path | None:
        """The one that is named, or else the one beside the model or in the folder above it."""
        if named:
            return self.answers(named)
        if isinstance(source := self.model.source, HubFile):
            with contextlib.suppress(hub.NotOnHubError):
                return hub.fetch(source.model_copy(update={"file": TOKENIZER}))
            return None
        place = self._tokenizer_beside()
        return self.assignment.policy_file(place) if place else None

    def changed_tokenizer(self, named: str | HubFile | None, workspace: Workspace) -> Path | None:
        """This side's own copy, if it is neither base's nor the one that the model is given."""
        place, base = (
            named or (self.model.path and self._tokenizer_beside()),
            self.assignment.base_root,
        )
        if not place or isinstance(place, HubFile) or not (base and (base / place).is_file()):
            return None
        used = self.tokenizer(named) or base / place
        own = workspace.root / place
        is_known = own.is_file() and any(filecmp.cmp(own, it, False) for it in (used, base / place))
        return None if is_known else own

    def _tokenizer_beside(self) -> Path | None:
        folder = Path(self.model.path or "").parent
        places = (each / TOKENIZER for each in (folder, folder.parent))
        return next((it for it in places if self.assignment.policy_file(it).exists()), None)

    def answers(self, file: str | HubFile) -> Path:
        """A reference, stored answers or the inputs that they are for, from the target branch."""
        places = self.assignment
        if isinstance(file, HubFile):
            return hub.fetch(file)
        found = places.policy_file(file)
        # Both sides of a built model would miss newer answers, and base would excuse any fault.
        if self._is_built() and places.base_root and (places.base_root / file).exists():
            found = places.base_root / file
        if found.is_relative_to(places.head.root):
            self._require_base_build(file)
        return found

    def unusable_in(self, workspace: Workspace, case: str) -> CaseResult | None:
        """The case's result, if this side lacks the model or cannot read it."""
        file = workspace.root / self.file
        if not file.exists() and workspace is not self.assignment.head:
            cause = Cause(line=f"{self.file} is not in this commit")
            return CaseResult(case=case, outcome=Outcome.SKIPPED, cause=cause)
        try:
            read_structure(file)
        except InputError as error:
            return self.blamed(error, workspace, case)
        return None

    def blamed(self, error: InputError, workspace: Workspace, case: str) -> CaseResult:
        """An error of this side if the file is its own, and else no signal."""
        if isinstance(error, FileError) and error.path.is_relative_to(workspace.root):
            if not error.path.exists() and _is_ignored(error.path, workspace):
                error = InputError(
                    f"{error}; git ignores it, so commit it or have `build` write it"
                )
            cause = unusable_file(error, workspace.root)
            return CaseResult(case=case, outcome=Outcome.ERROR, cause=cause)
        message, places = str(error), self.assignment
        for owner, root in {
            "base's": places.base_root,
            "the target branch's": places.policy_root,
            "head's": places.head.root,
        }.items():
            message = message.replace(f"{root}/", f"{owner} ") if root else message
        return NoSignalError(message).result(case)

    def _is_built(self) -> bool:
        tip = self.assignment.policy_root
        return bool(tip and self.on_base and not (tip / self.file).exists())

    def _require_base_build(self, file: str | Path) -> None:
        """Head's file may stand in for one that is new, but not for one that base failed at."""
        root = self.assignment.base_root
        if self.assignment.has_base_failed_to_build and root and (root / FILE_NAME).exists():
            raise NoSignalError(f"base does not build, so there is no {file} to judge head by")


def _is_ignored(file: Path, workspace: Workspace) -> bool:
    """Asked as code under test, since a build can set git up to run a command of its own."""
    on_this_machine = replace(workspace, environment=Environment())
    with process.unlogged():
        return not on_this_machine.run(["git", "check-ignore", "--", str(file)], 60).exit_code
