"""Numeric primitives, for the CPU and for the GPU."""
