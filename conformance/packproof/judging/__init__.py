"""Decides whether what an implementation did was allowed."""
