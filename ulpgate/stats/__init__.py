"""Pure functions that turn measurements into judgements."""
