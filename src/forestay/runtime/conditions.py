"""Status conditions, as kstatus reads them. Pure functions of plain values."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from forestay.causes import redact
from forestay.kube import Condition, Model
from forestay.kube.times import timestamp
from forestay.runtime.outcome import Outcome, describe

MAX_MESSAGE_LENGTH = 32_768
STATE_CONDITIONS = {"ready": "Ready", "waiting": "Reconciling", "stalled": "Stalled"}
_LIST_BY_TYPE = {
    "x-kubernetes-list-type": "map",
    "x-kubernetes-list-map-keys": ["type"],
    "items": {"required": ["type"]},
}


class Status(Model, frozen=True, kw_only=True, omit_defaults=False):
    """The part of every status that the runtime writes. Subclass it to add your own fields."""

    observed_generation: Annotated[
        int,
        # Without a default, kstatus takes an object that nobody has looked at as finished.
        msgspec.Meta(
            description="The generation that this status describes.",
            extra_json_schema={"default": -1},
        ),
    ] = -1
    conditions: Annotated[
        tuple[Condition, ...],
        msgspec.Meta(
            description="Ready, and else Reconciling or Stalled with the object, cause and fix.",
            extra_json_schema=_LIST_BY_TYPE,
        ),
    ] = ()


def outcome_conditions(outcome: Outcome) -> Mapping[str, Condition]:
    """`Ready`, `Reconciling` and `Stalled`. Exactly one of them is true."""
    return _conditions_of(*describe(outcome))


@lru_cache(maxsize=16)
def _conditions_of(state: str, reason: str, message: str) -> Mapping[str, Condition]:
    holds = STATE_CONDITIONS[state]
    return {
        type_: Condition(
            type=type_,
            status=str(type_ == holds),
            reason=reason,
            message=message if type_ in (holds, "Ready") else "",
        )
        for type_ in STATE_CONDITIONS.values()
    }


def merge_conditions(
    stored: Sequence[Condition], wanted: Iterable[Condition], generation: int | None = None
) -> tuple[Condition, ...]:
    """`wanted` over `stored`. A transition time moves only when its `status` does."""
    merged = {condition.type: condition for condition in stored}
    for condition in wanted:
        before = merged.get(condition.type)
        kept = before.last_transition_time if before and before.status == condition.status else None
        merged[condition.type] = replace(
            condition,
            message=shown(condition.message),
            observed_generation=generation,
            last_transition_time=kept or timestamp(),
        )
    return tuple(merged.values())


def shown(message: str) -> str:
    """A message as a condition holds it."""
    return message and redact(message)[:MAX_MESSAGE_LENGTH]


def condition_json(condition: Condition) -> dict[str, Any]:
    """With `message` even when it is empty, since most schemas require it."""
    return {"message": "", **msgspec.to_builtins(condition)}
