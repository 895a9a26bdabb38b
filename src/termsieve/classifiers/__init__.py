"""The classifiers, one family a file. registry.py lists them."""
