"""`python -m regimix`."""

from .cli import main

main()
