"""The times to which the archive can restore, found from the files that are really in it."""

import json
import time
from collections.abc import Sequence
from typing import Any

from backup.archive import continuous
from backup.places import ARCHIVE_ERROR, DATA, SCRATCH
from backup.programs import Failure, detach, lock, sql, write
from backup.store import BackupSet, Store
from backup.wal import Lineage

_BEATS = SCRATCH / "beats.json"
_TRIMMED = SCRATCH / "trimmed-to"
_KEPT_BEATS = 1440
_ARCHIVE_SECONDS = 15
# Recovery stops at the first commit after its target, and fails if there is none. So a time can
# be restored only once a later commit is archived, and an idle database needs one made for it.
_BEAT = """
select floor(extract(epoch from clock_timestamp())) from txid_current();
select pg_walfile_name(pg_switch_wal());
select setting from pg_settings where name = 'wal_segment_size';
"""


def window(request: dict[str, Any]) -> dict[str, Any]:
    """`bases` are the verified full backups, and `cutoff` the oldest time that is still wanted."""
    if continuous() != request["store"]:
        return {"state": "unconfigured"}
    now, segment, segment_bytes = sql(_BEAT)
    beats = [*(json.loads(_BEATS.read_text()) if _BEATS.exists() else ()), (int(now), segment)]
    _await_archiver(segment)
    lineage = _lineage(int(segment[:8], 16), int(segment_bytes))
    beats = [beat for beat in beats if beat[1][:8] == segment[:8]]
    waiting = [beat for beat in beats if _is_waiting(beat[1])]
    write(_BEATS, json.dumps(waiting[:_KEPT_BEATS]))
    if waiting and ARCHIVE_ERROR.exists():
        raise Failure(ARCHIVE_ERROR.read_text())
    behind = int(now) - waiting[0][0] if waiting else 0
    done = [beat for beat in beats if beat not in waiting]
    if not done:
        return {"state": "behind", "behind": behind}
    end, last = done[-1]
    store = Store(request["store"])
    first = lineage.unbroken_from(last, store.segments())
    fulls = [one for one in store.sets() if one.label in request["bases"]]
    usable = [
        one
        for one in fulls
        if lineage.number(one.first_wal) >= first and lineage.leads_on(one.first_wal)
    ]
    while usable and not store.has((base := oldest_needed(usable, request["cutoff"])).label):
        usable.remove(base)
    if not usable:
        return {"state": "baseless"}
    keep_from = min(base.label, oldest_needed(fulls, request["cutoff"]).label)
    if not _TRIMMED.exists() or _TRIMMED.read_text() != keep_from:
        detach("trim", keep_from)
    start = base.stopped + 1
    return {"state": "open", "base": base.label, "start": start, "end": end, "behind": behind}


def oldest_needed(bases: Sequence[BackupSet], cutoff: int) -> BackupSet:
    """The newest that ended before `cutoff`, or else the oldest."""
    return next((one for one in reversed(bases) if one.stopped < cutoff), bases[0])


def trim(label: str, request: dict[str, Any]) -> None:
    """Removes the WAL from before this full backup. A new one would upset the count."""
    with lock("repo", wait=False) as held:
        if held is not None:
            store = Store(request["store"])
            kept = sum(not one.prior and one.label >= label for one in store.sets())
            store.run("expire", f"--repo1-retention-archive={kept}")
            write(_TRIMMED, label)


def _lineage(timeline: int, segment_bytes: int) -> Lineage:
    history = DATA / "pg_wal" / f"{timeline:08X}.history"
    return Lineage.of(timeline, history.read_text() if history.exists() else "", segment_bytes)


def _is_waiting(segment: str) -> bool:
    return (DATA / "pg_wal/archive_status" / f"{segment}.ready").exists()


def _await_archiver(segment: str) -> None:
    started = time.time()
    while _is_waiting(segment) and time.time() < started + _ARCHIVE_SECONDS:
        time.sleep(0.1)
