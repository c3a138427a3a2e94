"""Puts cases to an implementation, and observes what it does rather than taking its word."""
