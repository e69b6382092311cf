"""Runs the same cases on several agents or swarms, and compares how they do."""
