"""One module for each file format, and the registry that tells them apart."""
