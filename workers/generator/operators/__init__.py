"""Graphs of one operator: its attributes in pairs, then each type with each class of values."""

from workers.generator.operators.drafts import drafts_of, operator_names

__all__ = ["drafts_of", "operator_names"]
