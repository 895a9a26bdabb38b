"""From counts to features: scorers, selection, weights and dense vectors."""
