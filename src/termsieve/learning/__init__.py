"""From a dataset to ranked terms or a model: selection, weights and a classifier joined up."""
