"""The tools of my_swarm.py. Ray uploads this module with the job."""

STOCK = {"bell": 14, "chain": 0, "saddle": 3}


def units_in_stock(item: str) -> int:
    """How many of an item the warehouse holds.

    Args:
        item: A name in the singular, such as "bell".
    """
    return STOCK.get(item.lower(), 0)
