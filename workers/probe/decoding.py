"""Runs a decoder on its own KV cache, which never leaves the probe between steps."""

import time
from typing import Any

import numpy as np

from .timing import Call, sampled, shuffled

PREFILL, STEP = "prefill", "step"


class Loop:
    """Step 0 is the prefill. Each step's inputs are given, but for the cache."""

    def __init__(self, model: Any, steps: list[dict[str, Any]], plan: dict[str, Any]) -> None:
        self.model, self.steps = model, steps
        self.outputs: list[str] = plan["outputs"]
        self.tokens, self.logits = plan["tokens"], plan["logits"]
        self.growing: dict[str, str] = plan["growing"]
        """The input that each of these outputs becomes at the next step."""
        self.fixed: dict[str, str] = plan["fixed"]
        """The same for those that only the prefill gives: an encoder's keys and values."""
        self.filled: dict[str, Any] = {}
        self.cache: dict[str, Any] = {}
        self.number, self.lap = 0, -1
        self.is_on_device = False

    def run(self, is_greedy: bool) -> dict[str, Any]:
        """Each step's last logits, and the final cache. Greedy steps take their own best token."""
        self.keep_on_device(True)
        logits = [self._last_row(self.prefill())]
        for step in self.steps[1:]:
            if is_greedy:
                step[self.tokens] = logits[-1].argmax(-1).astype(step[self.tokens].dtype)
            self.keep_on_device(step is not self.steps[-1])
            logits.append(self._last_row(self.step()))
        cache = {output: self.cache[name] for output, name in self.growing.items()}
        return {self.logits: np.concatenate(logits, axis=1), **cache}

    def warm_up(self) -> Call:
        """Prefill and take a step, or every step if each one's shapes are compiled for."""
        self.is_on_device, start = self.keep_on_device(True), time.perf_counter()
        self.prefill()
        for _ in self.steps[1:] if self.model.is_per_shape else range(1):
            self.step()
        seconds = time.perf_counter() - start
        return Call(seconds, seconds)

    def call(self, part: str, number: int) -> Call:
        """Time one call on tokens of its own. Steps start again from the prompt after the last."""
        feed = self.steps[0]
        if part == PREFILL:
            feed = feed | {self.tokens: shuffled(feed[self.tokens], np.random.default_rng(number))}
        else:
            self._go_to(number)
        start = time.perf_counter()
        answer = self._call(feed) if part == PREFILL else self.step()
        seconds = time.perf_counter() - start
        return Call(seconds, seconds, sampled({self.logits: self._last_row(answer)}))

    def _go_to(self, call: int) -> None:
        """Take the steps before a call's, unless they are the ones just taken."""
        lap, before = divmod(call, len(self.steps) - 1)
        if (lap, before) == (self.lap, self.number):
            return
        random, highest = np.random.default_rng(lap), self.steps[0][self.tokens].max()
        for step in self.steps[1:]:
            tokens = step[self.tokens]
            step[self.tokens] = random.integers(0, highest, tokens.shape, tokens.dtype, True)
        self.cache, self.lap, self.number = self.filled, lap, 0
        for _ in range(before):
            self.step()

    def keep_on_device(self, is_wanted: bool) -> bool:
        """Whether the adapter now leaves the cache where the model runs."""
        keep = getattr(self.model, "keep_on_device", None)
        return bool(keep and keep([*self.growing, *self.fixed] if is_wanted else []))

    def prefill(self) -> dict[str, Any]:
        answer = self._call(self.steps[0])
        self.filled = {name: answer[out] for out, name in (self.growing | self.fixed).items()}
        self.cache, self.number = self.filled, 0
        return answer

    def step(self) -> dict[str, Any]:
        self.number += 1
        answer = self._call(self.steps[self.number] | self.cache)
        self.cache = self.cache | {name: answer[output] for output, name in self.growing.items()}
        return answer

    def _call(self, inputs: dict[str, Any]) -> dict[str, Any]:
        answer = self.model(inputs)
        return answer if isinstance(answer, dict) else dict(zip(self.outputs, answer, strict=True))

    def _last_row(self, answer: dict[str, Any]) -> Any:
        """A copy, since a runtime may write its next answer in the same place."""
        logits = np.asarray(answer[self.logits])
        if logits.dtype.kind == "V":  # bfloat16 is the upper half of a float32.
            logits = (logits.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
        return logits.reshape(len(logits), -1, logits.shape[-1])[:, -1:].astype(np.float32)


def read_steps(path: str) -> list[dict[str, Any]]:
    """From an .npz file whose keys are `step:input`."""
    steps: dict[str, dict[str, Any]] = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            step, _, name = key.partition(":")
            steps.setdefault(step, {})[name] = array
    return list(steps.values())
