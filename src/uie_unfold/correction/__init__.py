"""The Correction, and the arithmetic and pixel kernels around it. Needs only NumPy and LLVM."""
