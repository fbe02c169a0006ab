"""Event bus, engine, catalog, settings, store, HTTP service, console, Rasa and cluster."""
