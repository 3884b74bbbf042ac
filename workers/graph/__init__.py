"""Reads, cuts and rewrites ONNX graphs. Nothing here runs a model."""
