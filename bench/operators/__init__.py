"""The operators that the benchmarks start, each as a script."""
