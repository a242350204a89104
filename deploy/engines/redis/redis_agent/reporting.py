"""What a Redis instance tells the operator. It holds nothing that changes while all is well."""

from collections.abc import Mapping
from typing import Any

from redis_agent.state import majority
from redis_agent.succession import View, Wait
from redis_agent.tuning import Tuner


def instance_report(
    view: View, info: Mapping[str, str], tuner: Tuner, wait: Wait | None
) -> dict[str, Any]:
    me, leader = view.me, view.leader
    attached = info.get("master_link_status") == "up"
    watching = sum(
        one.epoch == view.epoch
        and (one.primary == me.address if me.reign else me.address in one.promotable)
        for one in view.opinions
    )
    unsaved = "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status"))
    return {
        "reign": me.reign,
        "follows": leader.name if leader and attached and me.live else "",
        "watched": not view.sentinels or watching >= majority(view.sentinels),
        "loading": info.get("loading") == "1",
        "copying": bool(me.follows) and not me.live,
        "unsaved": unsaved,
        "waitsFor": wait.reason if wait else "",
        "awaited": wait.names if wait else (),
        "version": info.get("redis_version", ""),
        "parameters": tuner.in_effect,
        "rejected": tuner.rejected,
    }
