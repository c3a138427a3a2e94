"""The cases. Every module here is imported, and registers its own."""
