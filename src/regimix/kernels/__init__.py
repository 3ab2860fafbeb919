"""Compiled loops on bare arrays. They know no family and no model by name."""
