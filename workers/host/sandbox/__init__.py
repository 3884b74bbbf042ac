"""Confines code under test with Landlock, on a runner whose operator has asked for it."""
