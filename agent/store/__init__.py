"""The durable record, in SQLite or PostgreSQL."""
