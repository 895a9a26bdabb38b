"""Training a model, and predicting, evaluating and explaining with it."""
