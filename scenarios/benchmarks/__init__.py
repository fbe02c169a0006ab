"""Measurements of learning quality and of speed, on synthetic inputs."""
