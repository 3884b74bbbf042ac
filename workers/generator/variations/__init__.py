"""Near misses: each variation changes one thing about any pattern, in every place that it can."""

from workers.generator.variations.drafts import drafts_of

__all__ = ["drafts_of"]
