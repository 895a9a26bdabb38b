"""How a Python function becomes a compiled loop. Numba is imported only to compile one."""

from termsieve.backends.cpu.jit.loops import f64, i64, inner, loop, u64

__all__ = ["f64", "i64", "inner", "loop", "u64"]
