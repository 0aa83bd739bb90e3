"""What the search minimizes: estimated time, or the bytes that cross a link."""
