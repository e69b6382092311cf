"""The caller's side of a run: it starts the run, hears its events and runs its functions."""
