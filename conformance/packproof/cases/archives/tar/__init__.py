"""The fields of tar and of the gzip around it."""
