"""swarms-ray behind HTTP, on Ray Serve."""
