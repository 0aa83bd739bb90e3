"""From IR to plain programs and back."""
