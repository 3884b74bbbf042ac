"""Finds what each input of a decoder is for, by Optimum's and onnxruntime-genai's names."""

import re
from dataclasses import dataclass

import onnx

from ulpgate.errors import InputError
from workers.graph.operators import all_nodes
from workers.graph.signature import Input, inputs_of

PAST, PRESENT = "past_key_values.", "present."
TOKENS = ("input_ids", "decoder_input_ids")
MASKS = ("attention_mask", "decoder_attention_mask")
POSITIONS, CACHE_POSITIONS, SEGMENTS = "position_ids", "cache_position", "token_type_ids"
BRANCH, KEPT_LOGITS = "use_cache_branch", ("num_logits_to_keep", "logits_to_keep")
STATES, STATES_MASK = "encoder_hidden_states", "encoder_attention_mask"
_KNOWN = {
    *(*TOKENS, *MASKS, *KEPT_LOGITS),
    *(POSITIONS, CACHE_POSITIONS, SEGMENTS, BRANCH, STATES, STATES_MASK),
}
_LENGTH = re.compile(r"past|seq|len", re.IGNORECASE)


@dataclass(frozen=True)
class Cache:
    """One layer's keys, or its values."""

    input: Input
    output: str
    axis: int
    """The one that grows by a token at each step."""
    empty_shape: tuple[int, ...]
    """For a batch of one."""

    @property
    def is_fixed(self) -> bool:
        """Whether it is the encoder's, which the prefill computes once."""
        return ".encoder." in self.output


@dataclass(frozen=True)
class Decoder:
    inputs: dict[str, Input]
    """All but the cache."""
    caches: tuple[Cache, ...]
    tokens: str
    logits: str
    outputs: tuple[str, ...]

    @classmethod
    def of(cls, graph: onnx.GraphProto) -> "Decoder":
        """Raises InputError, which names the input that cannot be fed."""
        every = inputs_of(graph)
        outputs = tuple(value.name for value in graph.output)
        inputs = {each.name: each for each in every if not each.name.startswith(PAST)}
        if unknown := next((name for name in inputs if name not in _KNOWN), None):
            raise InputError(f"the decode suite does not know what to feed input {unknown!r}")
        if not (tokens := next((name for name in TOKENS if name in inputs), None)):
            raise InputError(f"the decode suite needs an input {TOKENS[0]!r}")
        caches = tuple(_cache(each, outputs, graph) for each in every if each.name not in inputs)
        if all(cache.is_fixed for cache in caches):
            raise InputError(f"there is no input '{PAST}0.key'; export the model with its cache")
        if isinstance(length := (inputs[tokens].dims or ("",))[-1], int):
            raise InputError(f"input {tokens!r} has a fixed length of {length}, so takes no prompt")
        return cls(inputs, caches, tokens, "logits" if "logits" in outputs else outputs[0], outputs)

    @property
    def growing(self) -> list[Cache]:
        """By layer."""
        own = (cache for cache in self.caches if not cache.is_fixed)
        return sorted(own, key=lambda cache: layer_of(cache.output) or 0)

    @property
    def takes_batches(self) -> bool:
        return not isinstance((self.inputs[self.tokens].dims or ("",))[0], int)

    @property
    def has_mask(self) -> bool:
        return any(name in self.inputs for name in MASKS)


def layer_of(output: str) -> int | None:
    found = re.match(rf"{re.escape(PRESENT)}(\d+)", output)
    return int(found[1]) if found else None


def _cache(each: Input, outputs: tuple[str, ...], graph: onnx.GraphProto) -> Cache:
    output = PRESENT + each.name.removeprefix(PAST)
    if output not in outputs:
        raise InputError(f"no output {output!r} fills input {each.name!r}; name a merged decoder")
    dims = each.dims or ()
    free = {axis: dim for axis, dim in enumerate(dims) if axis and isinstance(dim, str)}
    axis = next((axis for axis, dim in free.items() if _LENGTH.search(dim)), len(dims) - 2)
    sizes = {0: 1, axis: 0}
    if len(dims) - 1 in free.keys() - {axis} and (width := _head_size(each.name, graph)):
        sizes[len(dims) - 1] = width
    if axis not in free or free.keys() - sizes.keys():
        raise InputError(f"input {each.name!r} has shape {list(dims)}, so it cannot start empty")
    return Cache(each, output, axis, tuple(int(sizes.get(n, dim)) for n, dim in enumerate(dims)))


def _head_size(cache: str, graph: onnx.GraphProto) -> int | None:
    """onnxruntime-genai leaves it free. The projection that follows the attention implies it."""
    nodes = list(all_nodes(graph))
    attention = next((node for node in nodes if cache in node.input), None)
    if not (attention and (heads := _number(attention, "num_heads"))):
        return None
    rows = {weight.name: weight.dims[0] for weight in graph.initializer if weight.dims}
    for node in nodes:
        if len(node.input) > 1 and node.input[0] == attention.output[0]:
            return (_number(node, "K") or rows.get(node.input[1], 0)) // heads
    return None


def _number(node: onnx.NodeProto, name: str) -> int:
    return next((each.i for each in node.attribute if each.name == name), 0)
