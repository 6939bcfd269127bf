"""How fast flowc is, each figure beside a baseline from the same run: `make bench`."""
