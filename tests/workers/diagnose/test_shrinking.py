from hypothesis import given
from hypothesis import strategies as st

from ulpgate.config.catalogue import VARIANTS
from workers.diagnose.shrink import shortest_prefix, shortest_suffix, thin_out
from workers.graph.dag import Dag
from workers.graph.layers import layer_ends
from workers.models.catalogue import outline


@given(st.sets(st.integers(0, 99), min_size=1, max_size=7))
def test_the_searches_end_at_exactly_the_nodes_that_are_needed(needed):
    prefix = shortest_prefix(range(100), needed.issubset)
    window = shortest_suffix(prefix, needed.issubset)
    assert list(window) == list(range(min(needed), max(needed) + 1))
    assert list(thin_out(window, needed.issubset)) == sorted(needed)


def test_layer_ends_are_where_residual_connections_start():
    graph = outline(VARIANTS["seeded_tiny_bert_fp16"])
    ends = layer_ends(Dag(graph.model))
    assert len(ends) == 2 * graph.sizes.layers
    assert all(name.endswith("/LayerNorm") for name in ends)


def test_nodes_written_out_of_order_are_put_in_order():
    model = outline(VARIANTS["seeded_tiny_gpt2_fp16"]).model
    model.graph.node.reverse()
    dag = Dag(model)
    for place, names in enumerate(dag.reads):
        assert all(dag.producer.get(name, -1) < place for name in names)
