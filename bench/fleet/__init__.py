"""What the GPU operator costs on a large fleet: `python -m bench.fleet --help`."""
