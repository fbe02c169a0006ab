"""Engagement policy, exploration, evaluation from logs and dialog policies."""
