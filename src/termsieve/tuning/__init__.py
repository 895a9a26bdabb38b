"""Cross-validated comparisons: sweeps and `--auto`."""
