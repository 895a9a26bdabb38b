"""A corpus from a file or from memory, labelled and counted: what every later stage starts from."""
