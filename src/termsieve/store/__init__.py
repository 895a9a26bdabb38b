"""Sources of counts: texts, and the encoded corpus with its shards."""
