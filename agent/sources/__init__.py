"""The built-in event sources."""
