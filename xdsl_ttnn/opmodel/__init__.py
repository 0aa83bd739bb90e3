"""What one call does on the device: whether it is legal, what it allocates, its time."""
