"""Runs a script under a CPU sampler: `python sampled.py SCRIPT [ARGUMENT ...]`.

On SIGUSR1 it prints where the CPU went, as a last line of JSON. Time in C code and in the kernel
counts for the Python that called it. cProfile would double the cost of each call, and so overstate
code that makes many small ones. Under `-X tracemalloc` it prints the MiB that are held instead, by
the line that allocated them.
"""

import json
import linecache
import runpy
import signal
import sys
import time
import tracemalloc
from collections import Counter

_SAMPLE_SECONDS = 0.001
_IMPORTS = "start-up and imports"
_PARTS = {
    "asyncio": "event loop, TLS and sockets",
    "selectors": "event loop, TLS and sockets",
    "ssl": "event loop, TLS and sockets",
    "aiohttp": "aiohttp",
    "yarl": "aiohttp",
    "prometheus_client": "metrics",
    "__main__": "the operator's own file",
}

_seconds: Counter[str] = Counter()
_counted = 0.0


def _part(frame) -> str:
    modules = []
    while frame:
        modules.append(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    if any("importlib" in module for module in modules):
        return _IMPORTS
    for module in modules:
        package = module.partition(".")[0]
        if package == "forestay":
            return module
        if package in _PARTS:
            return _PARTS[package]
    return "other"


def _sample(_, frame) -> None:
    global _counted
    now = time.process_time()
    _seconds[_part(frame)] += now - _counted
    _counted = now


def _held() -> Counter[str]:
    mib: Counter[str] = Counter()
    for line in tracemalloc.take_snapshot().statistics("lineno"):
        (at,) = line.traceback
        source = linecache.getline(at.filename, at.lineno).strip()
        part = f"{at.filename.rpartition('/')[2]}: {source}"[:70] if source else _IMPORTS
        mib[part] += line.size / 1024**2
    return mib


def _report(*_) -> None:
    print(json.dumps(_held() if tracemalloc.is_tracing() else _seconds), flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, _sample)
    signal.signal(signal.SIGUSR1, _report)
    signal.setitimer(signal.ITIMER_PROF, _SAMPLE_SECONDS, _SAMPLE_SECONDS)
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
