"""The HTML pages, and the check of a GPU against the CPU."""
