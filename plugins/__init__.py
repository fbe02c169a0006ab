"""Contracts, hook specifications, the registry, conformance checks and the built-in plugins."""
