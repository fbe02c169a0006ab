"""Alembic migrations. A revision is named after the format that it leads to."""
