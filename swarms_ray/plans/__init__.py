"""The plan of each structure. Coordinators import these, so they stay light."""
