"""Requests and replies between processes, carried in coalesced batches."""
