"""What every stage shares: errors, options, matrices, labels, memory, threads and files."""
