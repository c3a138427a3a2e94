"""Bullet Hero levels: which files make one, and how they are read, peeked at and exported."""
