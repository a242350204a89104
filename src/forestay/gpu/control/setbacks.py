"""Tells a request that fails once from one that keeps failing."""

import time

from forestay.runtime.failures import Failure

# A count alone will not do, since a request to a webhook that hangs takes seconds to fail.
PATIENCE = 5.0


class Setbacks:
    def __init__(self) -> None:
        # When the run of failures began, and how many there have been.
        self._runs: dict[str, tuple[float, int]] = {}

    def worth_reporting(self, name: str, failure: Failure, began: float) -> bool:
        """Notes a failed pass over `name`, which `began` at that monotonic time."""
        since, earlier = self._runs.get(name, (began, 0))
        self._runs[name] = since, earlier + 1
        lasts = failure.kind != "conflict" and time.monotonic() - since >= PATIENCE
        return lasts or failure.worth_reporting(earlier)

    def clear(self, name: str) -> None:
        self._runs.pop(name, None)
