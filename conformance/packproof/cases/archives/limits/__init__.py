"""Limits on size and count, and decompression bombs."""
