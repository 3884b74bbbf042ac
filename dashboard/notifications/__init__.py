"""Tells a team, once each, when its default branch breaks, regresses and recovers."""
