"""Changes of sharding: the cheapest transfers, and the ops that make them."""
