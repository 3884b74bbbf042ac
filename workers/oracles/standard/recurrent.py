"""RNN, GRU and LSTM. `onnx.reference` ignores their `clip`, `activations` and `sequence_lens`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ulpgate.stats.error_statistics import Array
from workers.oracles.standard.call import NodeCall, OpenResultError

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "Relu": lambda x: np.maximum(x, 0),
    "Sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Tanh": np.tanh,
}
USUAL_ACTIVATIONS = {
    "RNN": ["Tanh"],
    "GRU": ["Sigmoid", "Tanh"],
    "LSTM": ["Sigmoid", "Tanh", "Tanh"],
}


@dataclass(frozen=True)
class _Cell:
    """One direction of a layer. A step takes the input's projection and the last states."""

    call: NodeCall
    r: Array
    r_bias: Array
    peepholes: Array
    activations: Sequence[str]

    def step(self, x: Array, h: Array, c: Array) -> tuple[Array, Array]:
        if self.call.operator == "LSTM":
            return self._lstm(x, h, c)
        if self.call.operator == "GRU":
            return self._gru(x, h), c
        return self._activate(0, x + h @ self.r.T + self.r_bias), c

    def _gru(self, x: Array, h: Array) -> Array:
        xz, xr, xh = np.split(x, 3, -1)
        hz, hr, hh = np.split(h @ self.r.T + self.r_bias, 3, -1)
        update, reset = self._activate(0, xz + hz), self._activate(0, xr + hr)
        if self.call["linear_before_reset"]:
            recalled = reset * hh
        else:
            recalled = (reset * h) @ np.split(self.r, 3)[2].T + np.split(self.r_bias, 3)[2]
        return np.asarray((1 - update) * self._activate(1, xh + recalled) + update * h)

    def _lstm(self, x: Array, h: Array, c: Array) -> tuple[Array, Array]:
        i, o, f, new = np.split(x + h @ self.r.T + self.r_bias, 4, -1)
        pi, po, pf = np.split(self.peepholes, 3)
        kept = self._activate(0, f + pf * c) * c
        c = kept + self._activate(0, i + pi * c) * self._activate(1, new)
        if self.call["input_forget"] or (np.abs(c) > (self.call["clip"] or np.inf)).any():
            raise OpenResultError("how an LSTM couples its gates or clips its cell")
        return self._activate(0, o + po * c) * self._activate(2, c), c

    def _activate(self, number: int, x: Array) -> Array:
        bound = self.call["clip"] or np.inf
        return ACTIVATIONS[self.activations[number]](np.clip(x, -bound, bound))


def layer(
    call: NodeCall, x: Array, w: Array, r: Array, *optional: Array | None
) -> tuple[Array, ...]:
    bias, lengths, *initial, peepholes = (*optional, *[None] * 5)[:5]
    directions, hidden = len(w), r.shape[-1]
    if directions != 1 + (call["direction"] == "bidirectional"):
        raise ValueError("the weights do not fit the direction")
    if call["layout"]:
        x = x.swapaxes(0, 1)
        initial = [state if state is None else state.swapaxes(0, 1) for state in initial]
    steps, batch = x.shape[:2]
    lengths = np.full(batch, steps) if lengths is None else lengths
    if not lengths.all() or (call.outputs[0] and (lengths < steps).any()):
        raise OpenResultError("a recurrent layer's output past the end of a sequence")

    bias = np.zeros((directions, 2 * w.shape[1])) if bias is None else bias
    peepholes = np.zeros((directions, 3 * hidden)) if peepholes is None else peepholes
    h, c = (np.zeros((directions, batch, hidden)) + (0 if s is None else s) for s in initial)
    usual = USUAL_ACTIVATIONS[call.operator]
    names = call["activations"] or usual * directions
    y = np.zeros((steps, directions, batch, hidden))
    for way in range(directions):
        w_bias, r_bias = np.split(bias[way], 2)
        cell = _Cell(call, r[way], r_bias, peepholes[way], names[way * len(usual) :])
        is_reversed = way or call["direction"] == "reverse"
        for at in range(steps)[:: -1 if is_reversed else 1]:
            running = at < lengths
            new_h, new_c = cell.step(x[at] @ w[way].T + w_bias, h[way], c[way])
            h[way, running], c[way, running] = new_h[running], new_c[running]
            y[at, way] = h[way]
    if call["layout"]:
        return y.transpose(2, 0, 1, 3), h.swapaxes(0, 1), c.swapaxes(0, 1)
    return y, h, c
