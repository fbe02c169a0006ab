"""The service on a Ray cluster. Ray places, restarts and carries; the database is the record."""
