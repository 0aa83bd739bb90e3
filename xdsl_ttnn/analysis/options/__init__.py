"""What each op may be: legal layouts and calls, their prices, and the moves between them."""
