"""Symbolic and hard links, devices and modes."""
