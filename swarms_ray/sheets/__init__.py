"""Sheets of agents: reading them, checking them, running their rows and saving the results."""
