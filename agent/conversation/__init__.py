"""Conversations that follow a suggestion, and what they teach the bandit."""
