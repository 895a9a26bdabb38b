"""The sample corpus and the stop lists, which are model-written."""
