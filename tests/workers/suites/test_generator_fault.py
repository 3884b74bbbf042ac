"""Graphs that could not be made are no evidence."""

from tests.support.graphs import judged
from ulpgate.config.sections import GeneratedSuite
from workers.generator import generation


def test_a_family_that_is_cut_short_is_no_pass_and_is_not_cached(change, monkeypatch, tmp_path):
    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path / "cache"))
    whole, faults = generation.sources({})["Neg"], [MemoryError()]

    def faulty_once(seed, offer):
        whole(seed, offer)
        if faults:
            raise faults.pop()

    monkeypatch.setattr(generation, "sources", lambda _: {"Neg": faulty_once})
    verdict, results = judged(change, GeneratedSuite())
    assert verdict.state == "undecided"
    assert "MemoryError" in results["Neg.(the rest)"].cause.line
    assert not [*tmp_path.glob("cache/generated/*/*.json")]
    assert judged(change, GeneratedSuite())[0].state == "passed"
