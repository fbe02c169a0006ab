"""The durable record, in SQLite or PostgreSQL."""

DEFAULT_STORE = "betimes.db"
