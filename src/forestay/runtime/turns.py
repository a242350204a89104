"""Keeps work that never has to wait from starving other tasks, the Lease's among them."""

import asyncio
import time

_TURN_SECONDS = 0.01


class Turn:
    """Yielding after every small step would cost as much as the steps do."""

    def __init__(self) -> None:
        self._ends = 0.0

    async def yield_if_over(self) -> None:
        if time.monotonic() > self._ends:
            await asyncio.sleep(0)
            self._ends = time.monotonic() + _TURN_SECONDS
