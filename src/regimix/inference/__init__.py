"""Uncertainty at a maximum, for any model on any device."""
