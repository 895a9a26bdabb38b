"""The CPU: loops compiled by Numba, run on threads."""
