"""A finished run, and the forms in which it is shown."""
