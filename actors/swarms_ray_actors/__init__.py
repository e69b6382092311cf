"""The Ray runtime of swarms-ray: thin actors around its services, and how they are reached."""
