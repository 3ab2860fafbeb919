"""A fit as one HTML file."""
