"""A decoder's time to its first token and for each later one, at one length of context."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median
from types import MappingProxyType

from ulpgate.messages.results import FIRST_TOKEN, PER_TOKEN, TOKEN_RATE, Better, Metric
from workers.checks.assignment import Assignment
from workers.graph.decoder import Decoder
from workers.graph.files import read_structure
from workers.host.workspace import Workspace
from workers.oracles.reference import reference_runtime
from workers.probe import decoding
from workers.probe.loading import Shapes, shapes_of
from workers.runtime.loaded_model import save_steps
from workers.runtime.probe_client import ProbeClient
from workers.runtime.probe_messages import Call
from workers.runtime.scripts import Script
from workers.suites.decode.subject import DecoderUnderTest
from workers.suites.performance.cases import TimedCase, gated_medians

STEPS = 8
HOST_NOTE = "The runtime's adapter passes the cache through the host at each step."


@dataclass
class TimedDecoding(TimedCase):
    subject: DecoderUnderTest
    context: int
    notes: set[str] = field(default_factory=set)
    _decoders: dict[Path, Decoder] = field(default_factory=dict)

    timed = (FIRST_TOKEN, PER_TOKEN)
    parts = MappingProxyType({FIRST_TOKEN: decoding.PREFILL, PER_TOKEN: decoding.STEP})
    has_profile = False

    @property
    def name(self) -> str:
        return f"{self.subject.model.name}/context_{self.context}"

    def file(self, workspace: Workspace, assignment: Assignment) -> Path:
        return workspace.root / self.subject.file

    def save_inputs(self, file: Path, assignment: Assignment, path: Path) -> Shapes:
        self._decoders[path] = Decoder.of(read_structure(file).graph)
        save_steps(path, self._decoders[path], self._script)
        return shapes_of(self._script.by_step(self._decoders[path])[0])

    def warm_up(self, probe: ProbeClient, inputs: Path) -> tuple[Call, tuple[str, ...]]:
        started = probe.start_decoding(inputs, self._decoders[inputs])
        if not started.is_on_device and probe.target != reference_runtime().target:
            self.notes.add(HOST_NOTE)
        return started.first, self.timed

    def metrics(self, samples: Mapping[str, Sequence[float]]) -> list[Metric]:
        rate = 1 / max(median(samples[PER_TOKEN]), 1e-9)
        return [
            *gated_medians(samples),
            Metric(name=TOKEN_RATE, value=rate, unit="/s", better=Better.HIGHER),
        ]

    @cached_property
    def _script(self) -> Script:
        script = self.subject.script(self.context, STEPS)
        if script.prompt < self.context:
            self.notes.add(f"The model cannot take so long a context, and had {script.prompt}.")
        return script
