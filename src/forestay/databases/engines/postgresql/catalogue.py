"""The settings that each major version has, and the values they take.

A line of catalogue.txt is `majors|name|type|unit|limits`, from the servers' `pg_settings`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_TRUE = ("on", "true", "yes", "1")
_FALSE = ("off", "false", "no", "0")
_BYTES = {"B": 1, "kB": 2**10, "8kB": 2**13, "MB": 2**20, "GB": 2**30, "TB": 2**40}
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,18})")
_NUMBER = re.compile(rf"({_WHOLE.pattern}(?:\.[0-9]{{1,18}})?) ?([A-Za-z]*)")


@dataclass(frozen=True)
class Setting:
    type: str
    unit: str = ""
    limits: tuple[str, ...] = ()
    """The least and the most, or the choices."""

    def amount(self, value: str) -> float | None:
        """In the setting's own unit. None if `value` is not a number that it takes."""
        number = _NUMBER.fullmatch(value)
        if not number or (self.type == "integer" and not number[2] and "." in value):
            return None
        scale = self._units()
        if number[2] and number[2] not in scale:
            return None
        base = (_BYTES | _SECONDS).get(self.unit, 1)
        return float(number[1]) * (scale[number[2]] / base if number[2] else 1)

    def takes(self, value: str) -> bool:
        if self.type in ("integer", "real"):
            amount = self.amount(value)
            return amount is not None and float(self.limits[0]) <= amount <= float(self.limits[1])
        switch = self.type == "bool" or {"on", "off"} <= set(self.limits)
        choices = (*map(str.lower, self.limits), *(_TRUE + _FALSE if switch else ()))
        return self.type == "string" or value.lower() in choices

    def advice(self) -> str:
        if self.type == "bool":
            return "Give on or off."
        if self.type == "enum":
            return f"Give one of: {', '.join(self.limits)}."
        number = "a whole number" if self.type == "integer" else "a number"
        units = (
            f" (in {self.unit}, or with a unit: {', '.join(self._units())})" if self.unit else ""
        )
        return f"Give {number} from {self.limits[0]} to {self.limits[1]}{units}."

    def _units(self) -> Mapping[str, float]:
        if self.unit in _BYTES:
            return {unit: size for unit, size in _BYTES.items() if unit.isalpha()}
        return _SECONDS if self.unit else {}


def is_on(value: str) -> bool:
    return value.lower() in _TRUE


@cache
def settings_of(major: str) -> Mapping[str, Setting]:
    """By lower-case name. Empty for a version that we do not ship."""
    rows = (line.split("|") for line in Path(__file__).with_suffix(".txt").read_text().splitlines())
    return {
        name: Setting(type_, unit, tuple(filter(None, limits.split(","))))
        for majors, name, type_, unit, limits in rows
        if major in majors.split(",")
    }
