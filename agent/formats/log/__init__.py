"""Decision logs in files: the project's own exports, and other systems' tables."""
