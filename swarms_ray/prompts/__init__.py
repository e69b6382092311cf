"""The instructions of the agents that structures build for themselves."""
