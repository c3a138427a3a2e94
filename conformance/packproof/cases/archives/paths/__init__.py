"""Entry names, hostile and harmless."""
