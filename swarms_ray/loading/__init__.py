"""Builds structures from swarm files and import paths."""
