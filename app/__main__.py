"""`python -m chatts_mm.app`, which is how torchrun starts the command."""

from chatts_mm.app.cli import main

if __name__ == "__main__":
    main()
