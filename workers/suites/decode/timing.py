"""A decoder's time to its first token and for each later one, at one length of context."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median

from ulpgate.messages.results import FIRST_TOKEN, PER_TOKEN, TOKEN_RATE, Better, Metric
from workers.checks.assignment import Assignment
from workers.graph.decoder import Decoder
from workers.graph.files import read_structure
from workers.host.workspace import Workspace
from workers.runtime.loaded_model import save_steps
from workers.runtime.probe_client import ProbeClient
from workers.runtime.scripts import Script
from workers.suites.decode.subject import Subject
from workers.suites.performance.cases import TimedCase

STEPS = 8
HOST_NOTE = "The runtime's adapter passes the cache through the host at each step."


@dataclass
class TimedDecoding(TimedCase):
    subject: Subject
    context: int
    notes: set[str] = field(default_factory=set)
    _decoders: dict[Path, Decoder] = field(default_factory=dict)

    timed = (FIRST_TOKEN, PER_TOKEN)
    has_profile = False

    @property
    def name(self) -> str:
        return f"{self.subject.model.name}/context_{self.context}"

    def file(self, workspace: Workspace, assignment: Assignment) -> Path:
        return workspace.root / self.subject.file

    def save_inputs(self, file: Path, assignment: Assignment, path: Path) -> None:
        self._decoders[path] = Decoder.of(read_structure(file).graph)
        save_steps(path, self._decoders[path], self._script)

    def warm_up(self, probe: ProbeClient, inputs: Path) -> float:
        started = probe.start_decoding(inputs, self._decoders[inputs])
        self.notes |= set() if started.is_on_device else {HOST_NOTE}
        return started.seconds

    def time(self, probe: ProbeClient, metric: str, count: int) -> list[float]:
        return probe.time_decoding(count, is_prefill=metric == FIRST_TOKEN)

    def metrics(self, samples: Mapping[str, Sequence[float]]) -> list[Metric]:
        times = {name: median(samples[name]) for name in self.timed}
        rate = 1 / max(times[PER_TOKEN], 1e-9)
        return [
            *(
                Metric(name=name, value=seconds, unit="s", better=Better.LOWER, gated=True)
                for name, seconds in times.items()
            ),
            Metric(name=TOKEN_RATE, value=rate, unit="/s", better=Better.HIGHER),
        ]

    @cached_property
    def _script(self) -> Script:
        script = self.subject.script(self.context, STEPS)
        if script.prompt < self.context:
            self.notes.add(f"The model cannot take so long a context, and had {script.prompt}.")
        return script
