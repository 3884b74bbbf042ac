"""Each forge's webhook format and API, as one subclass of `Forge`."""
