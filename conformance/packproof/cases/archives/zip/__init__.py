"""The zip format's own fields."""
