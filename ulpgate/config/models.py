"""How ulpgate.toml names a model: where it comes from, what it is fed, and what is right."""

import glob
import re
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)

from ulpgate.config.catalogue import known_model
from ulpgate.config.fields import Identifier, RepositoryPath, Section

PATH_LIKE = r"\.onnx$|[/*?\[]"
"""A model that is written as one string is a path if it matches, and else a catalogue's name."""
TASKS = ("classification", "embedding", "language_modelling")
TASK = rf"^({'|'.join(TASKS)}|\w+(\.\w+)*:\w+)$"


def _pinned(revision: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{7,40}", revision):
        raise ValueError(f"{revision!r} is not a commit's hash; a branch or a tag could move")
    return revision


def _task(name: str) -> str:
    name = name.replace("language_modeling", "language_modelling")
    if not re.fullmatch(TASK, name):
        raise ValueError(f"{name!r} is not {', '.join(TASKS)} or a scorer's module:function")
    return name


HubName = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")]
Revision = Annotated[str, AfterValidator(_pinned)]
Paths = Annotated[
    tuple[RepositoryPath, ...],
    BeforeValidator(lambda written: [written] if isinstance(written, str) else written or ()),
]
Shape = dict[str, NonNegativeInt]
"""Sizes by the name of a free dimension. `batch` and `sequence` stand for those of that role."""


class Tolerance(Section):
    """One of three rules. The default is `budget` for fp16 and bf16, else atol = rtol = 1e-3."""

    budget: PositiveFloat | None = None
    """RMS error may be this many times what rounding alone explains."""
    atol: NonNegativeFloat | None = None
    rtol: NonNegativeFloat | None = None
    """Every element must be within atol + rtol × |reference|."""
    rms: PositiveFloat | None = None
    """RMS error over the largest magnitude may be this much."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        elementwise = self.atol if self.atol is not None else self.rtol
        if sum(limit is not None for limit in (self.budget, elementwise, self.rms)) > 1:
            raise ValueError("choose one rule: budget, atol and rtol, or rms")
        return self


class HubFile(Section):
    """A file on Hugging Face, at a commit."""

    hub: HubName
    file: RepositoryPath
    revision: Revision


FILE_TAGS = _PATH, _TABLE = "(path)", "(table)"
File = Annotated[
    Annotated[RepositoryPath, Tag(_PATH)] | Annotated[HubFile, Tag(_TABLE)],
    Discriminator(lambda written: _TABLE if isinstance(written, dict | HubFile) else _PATH),
]


class ModelSource(Section):
    """A model of the catalogue, of the repository or of Hugging Face."""

    name: Identifier
    """The case's name. For a file, the default is the file's name without `.onnx`."""
    path: RepositoryPath | None = None
    """An ONNX file, a folder in ONNX's test-data layout, or a glob of either."""
    hub: HubName | None = None
    """A repository on Hugging Face, in place of `path`."""
    file: RepositoryPath | None = None
    """The ONNX file in `hub`."""
    revision: Revision | None = None
    """The commit of `hub`."""
    reference: File | None = None
    """The ONNX file that gives the right answers. The default is base's copy of `path`."""

    @property
    def source(self) -> str | HubFile | None:
        """None for a model of the catalogue."""
        if self.hub and self.file and self.revision:
            return HubFile(hub=self.hub, file=self.file, revision=self.revision)
        return self.path

    @property
    def place(self) -> str:
        """The file or folder that holds all that `path` can match. Empty for the whole checkout."""
        return _before_wildcards(self.path or "")

    @property
    def is_group(self) -> bool:
        """Whether `path` may stand for several files, which only a checkout can list."""
        return bool(self.path) and (self.place != self.path or not self.place.endswith(".onnx"))

    @property
    def policy_files(self) -> tuple[str, ...]:
        """The repository's files that decide its result, and so come from the target branch."""
        return (self.reference,) if isinstance(self.reference, str) else ()

    @property
    def has_own_answers(self) -> bool:
        return self.reference is not None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, written: Any) -> Any:
        if isinstance(written, str):
            written = {"path" if re.search(PATH_LIKE, written) else "name": written}
        match written:
            case {"path": str(path)}:
                name = PurePosixPath(_before_wildcards(path)).stem
            case {"hub": str(hub)}:
                stem = PurePosixPath(str(written.get("file"))).stem
                name = hub.rpartition("/")[2] + stem.removeprefix("model").replace("_", "-")
            case _:
                return written
        name = re.sub(r"[^\w.+-]", "_", name, flags=re.ASCII)
        return {"name": name.lstrip("_.+-")[:64] or "model", **written}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        on_hub = (self.hub, self.file, self.revision)
        if any(on_hub) and (self.path or not all(on_hub)):
            raise ValueError("write either `path`, or all of `hub`, `file` and `revision`")
        if self.source is None:
            try:
                known_model(self.name)
            except ValueError as error:
                raise ValueError(f"{error} For a folder, write '{self.name}/'") from None
            if self.reference:
                raise ValueError("`reference` goes with a `path` or a `hub`")
        return self


class Model(ModelSource):
    """A model whose outputs are compared, or whose speed is measured."""

    inputs: Paths = ()
    """An .npz file with one array for each input, or several. The default is seeded values."""
    expected: Paths = ()
    """For each of `inputs`, an .npz file with the right outputs by name."""
    shapes: tuple[Shape, ...] = ()
    """The sizes of seeded inputs, in place of the suite's."""
    tolerance: Tolerance | None = None
    output_tolerances: dict[str, Tolerance] = {}
    """For the outputs whose names match a glob, in place of `tolerance`."""

    @property
    def policy_files(self) -> tuple[str, ...]:
        return (*super().policy_files, *self.inputs, *self.expected)

    @property
    def has_own_answers(self) -> bool:
        return super().has_own_answers or bool(self.expected)

    @model_validator(mode="after")
    def _inputs_fit(self) -> Self:
        if self.source is None and (self.inputs or self.expected or self.shapes):
            raise ValueError("`inputs`, `expected` and `shapes` go with a `path` or a `hub`")
        if self.expected and len(self.expected) != len(self.inputs):
            raise ValueError("`expected` needs the `inputs` that it answers, one file for each")
        if self.inputs and self.shapes:
            raise ValueError("`shapes` are for seeded values; leave it or `inputs` out")
        return self


class QualityModel(ModelSource):
    """A model that is judged by its score on a data set."""

    task: Annotated[str, AfterValidator(_task), Field(json_schema_extra={"pattern": TASK})]
    """`classification`, `embedding`, `language_modelling`, or your scorer as `module:function`."""
    data: RepositoryPath
    """An .npz file with a row for each example, or text: .txt, .jsonl, .csv or .tsv."""
    tokenizer: File | None = None
    """A tokenizer.json, for text. The default is the one beside the model."""
    sequence: PositiveInt = 256
    """The most tokens of a text that are used."""
    output: str | None = None
    """The output that is scored, where the task's own choice is wrong."""
    min_effect: NonNegativeFloat | None = None
    """The smallest loss that blocks, in hundredths of the score."""
    floor: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of the reference's score that the model must keep, whatever base has."""

    @property
    def policy_files(self) -> tuple[str, ...]:
        own = (self.data, self.tokenizer, self.scorer_file)
        return (*super().policy_files, *(each for each in own if each and isinstance(each, str)))

    @property
    def scorer_file(self) -> str:
        """Empty for a built-in task."""
        return "" if self.task in TASKS else f"{self.task.partition(':')[0].replace('.', '/')}.py"

    @model_validator(mode="after")
    def _is_a_file(self) -> Self:
        if self.source is None:
            raise ValueError("the quality suite needs a `path` or a `hub`")
        return self


class DecodeModel(ModelSource):
    """A decoder with a KV cache."""

    encoder: RepositoryPath | None = None
    """The file that feeds it, from the same place. The default is `encoder_model` beside it."""
    tokenizer: File | None = None
    """A tokenizer.json. The default is the one beside the model, if there is one."""
    tolerance: Tolerance = Tolerance()

    @property
    def policy_files(self) -> tuple[str, ...]:
        own = (self.tokenizer,) if isinstance(self.tokenizer, str) else ()
        return (*super().policy_files, *own)

    @model_validator(mode="after")
    def _is_a_decoder(self) -> Self:
        if self.source is None and known_model(self.name).checkpoint.architecture != "gpt2":
            raise ValueError(f"{self.name} is no decoder")
        if self.source is None and (self.encoder or self.tokenizer):
            raise ValueError("`encoder` and `tokenizer` go with a `path` or a `hub`")
        return self


def _before_wildcards(path: str) -> str:
    return "/".join(takewhile(lambda part: not glob.has_magic(part), path.split("/")))
