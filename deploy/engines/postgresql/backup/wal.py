"""Arithmetic on the names of WAL segments."""

from collections.abc import Container
from dataclasses import dataclass


@dataclass(frozen=True)
class Lineage:
    """The segments that a recovery to one timeline replays."""

    segment_bytes: int
    begins: tuple[tuple[int, int], ...]
    """Each timeline, oldest first, with the number of the first segment read from it."""

    @classmethod
    def of(cls, timeline: int, history: str, segment_bytes: int) -> "Lineage":
        """`history` is the text of the timeline's history file, which the first one lacks."""
        timelines, firsts = [], [0]
        for fields in map(str.split, history.splitlines()):
            if fields and fields[0].isdecimal():
                high, low = (int(part, 16) for part in fields[1].split("/"))
                timelines.append(int(fields[0]))
                # The segment in which a timeline ends is copied to the start of the next.
                firsts.append((high << 32 | low) // segment_bytes)
        return cls(segment_bytes, tuple(zip([*timelines, timeline], firsts, strict=True)))

    def number(self, name: str) -> int:
        return int(name[8:16], 16) * self._per_log + int(name[16:24], 16)

    def name(self, number: int) -> str:
        timeline = max(timeline for timeline, first in self.begins if first <= number)
        log, segment = divmod(number, self._per_log)
        return f"{timeline:08X}{log:08X}{segment:08X}"

    def includes(self, name: str) -> bool:
        return self.name(self.number(name)) == name

    def leads_on(self, name: str) -> bool:
        """Whether a backup that starts in this segment can be replayed to the last timeline."""
        timeline, number = int(name[:8], 16), self.number(name)
        ends = [first for _, first in self.begins[1:]] + [number]
        return any(
            timeline == own and number <= end
            for (own, _), end in zip(self.begins, ends, strict=True)
        )

    def unbroken_from(self, last: str, archived: Container[str]) -> int:
        """The number of the oldest segment from which none is missing up to `last`."""
        number = self.number(last)
        while number >= 0 and self.name(number) in archived:
            number -= 1
        return number + 1

    @property
    def _per_log(self) -> int:
        return 2**32 // self.segment_bytes
