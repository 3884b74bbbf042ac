"""Small decoders in the forms that exporters write, with and without a fault in the cache."""

from dataclasses import replace

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from tests.support.graphs import write
from ulpgate.config.catalogue import known_model
from workers.models import catalogue

FAULTS = ("swapped keys", "shifted positions", "padding seen")


def swap_keys(graph, layer):
    (node,) = (each for each in graph.node if each.output == [f"present.{layer}.key"])
    node.input[:] = node.input[::-1]


def move_positions(graph, *, restart=False):
    """With a cache they are one too far, or start again from 0."""
    for node in graph.node:
        node.input[:] = ["moved" if name == "position_ids" else name for name in node.input]
    shift = "Mul(position_ids, minus)" if restart else "Identity(some)"
    fault = onnx.parser.parse_graph(f"""fault () => () {{
        one = Constant<value = int64 {{1}}>()  two = Constant<value = int64 {{2}}>()
        shape = Shape("past_key_values.0.key")  past = Gather(shape, two)
        some = Min(past, one)  minus = Neg(some)  shift = {shift}
        moved = Add(position_ids, shift) }}""")
    nodes = [*fault.node, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)


def gpt2(path, fault=""):
    model = onnx.load(
        catalogue.build(replace(known_model("seeded_tiny_gpt2_fp32"), has_cache=True))
    )
    if fault == "swapped keys":
        swap_keys(model.graph, 1)
    elif fault == "shifted positions":
        move_positions(model.graph)
    elif fault == "padding seen":
        (both,) = (node for node in model.graph.node if node.op_type == "And")
        both.input[0] = both.input[1]
    onnx.save(model, path)
    return path


def _weights(**shapes):
    random = np.random.default_rng(0)
    return {name: random.normal(size=it).astype(np.float32) / 4 for name, it in shapes.items()}


def grouped_heads(path):
    """As onnxruntime-genai writes it, with the logits of the last token alone."""
    cache = "float[batch_size, 2, past_sequence_length, kv_cache_dim]"
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
        g (int64[batch_size, sequence_length] input_ids, int64[batch_size, total] attention_mask,
           {cache} "past_key_values.0.key", {cache} "past_key_values.0.value")
        => (float[batch_size, 1, 50] logits, float[b, 2, t, d] "present.0.key",
            float[b, 2, t, d] "present.0.value")
        <int64[1] axis = {{1}}, int64 one = {{1}}, int64[1] last = {{-1}}> {{
            x = Gather(table, input_ids)  k = MatMul(x, wk)  v = MatMul(x, wv)
            seen = ReduceSum<keepdims = 0>(attention_mask, axis)  before = Sub(seen, one)
            lengths = Cast<to = 6>(before)
            shape = Shape(attention_mask)  whole = Gather(shape, one)  all = Cast<to = 6>(whole)
            y, "present.0.key", "present.0.value" =
                com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(
                    x, k, v, "past_key_values.0.key", "past_key_values.0.value", lengths, all)
            every = MatMul(y, wo)  logits = Gather<axis = 1>(every, last) }}""")
    weights = _weights(table=(50, 32), wk=(32, 16), wv=(32, 16), wo=(32, 50))
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    onnx.save(model, path)


def seq2seq(folder, fault=""):
    """As Optimum merges it: a token attends to those before it, and to the encoder's states."""
    activation = "Sin" if fault == "encoder" else "Tanh"
    encoder = f"""(int64[batch, n] input_ids) => (float[batch, n, 8] last_hidden_state) {{
        x = Gather(table, input_ids)  last_hidden_state = {activation}(x) }}"""
    write(folder / "encoder_model.onnx", encoder, **_weights(table=(50, 8)))

    def branch(name, own, other, kept):
        return f"""{name} () => (float[b, 1, t, 8] {name}_own, float[b, 1, e, 8] {name}_kept,
                float[b, 1, e, 8] {name}_other) {{
            {name}_own = {own}  {name}_other = Identity({other})  {name}_kept = {kept} }}"""

    past, states = '"past_key_values.0.decoder.key"', '"past_key_values.0.encoder.key"'
    joined = f"new, {past}" if fault == "cached branch" else f"{past}, new"
    decoder = f"""(int64[batch, n] input_ids, float[batch, e, 8] encoder_hidden_states,
            float[batch, 1, past, 8] {past}, float[batch, 1, length, 8] {states},
            bool[1] use_cache_branch)
        => (float[batch, n, 50] logits, float[b, 1, t, 8] "present.0.decoder.key",
            float[b, 1, e, 8] "present.0.encoder.key") {{
        x = Gather(table, input_ids)  new = Unsqueeze(x, axis)
        given = Unsqueeze(encoder_hidden_states, axis)
        "present.0.decoder.key", "present.0.encoder.key", other = If(use_cache_branch) <
            then_branch = {branch("later", f"Concat<axis = 2>({joined})", states, "Neg(given)")},
            else_branch = {branch("first", "Identity(new)", "given", "Identity(given)")} >
        sums = CumSum("present.0.decoder.key", two)
        count = Shape<start = 1, end = 2>(input_ids)  start = Neg(count)
        own = Slice(sums, start, end, axis_two)  source = ReduceMean<axes = [2]>(other)
        both = Mul(own, source)  flat = Squeeze(both, axis)  logits = MatMul(flat, out) }}"""
    numbers = {"axis": [1], "two": 2, "axis_two": [2], "end": [2**30]}
    numbers = {name: np.array(value) for name, value in numbers.items()}
    write(
        folder / "decoder_model_merged.onnx",
        decoder,
        **numbers,
        **_weights(table=(50, 8), out=(8, 50)),
    )
