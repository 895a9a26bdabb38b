"""The GPU: the kernels in kernels/, launched through CuPy."""
