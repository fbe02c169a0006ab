"""Betimes decides whether an assistant should speak first and what to suggest, and learns from the answer."""

from betimes.plugins.hooks import hookimpl

__all__ = ["hookimpl"]
