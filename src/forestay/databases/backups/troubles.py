"""What a Backup's status says is wrong, for those that wait for it. No I/O."""

import re

from forestay.causes import Finding
from forestay.databases.api import kinds as api
from forestay.databases.api.backups import Backup

FAILED = "backup-failed"


def failure_of(backup: Backup) -> Finding:
    status, (namespace, name) = backup.status, backup.key
    subject, failure = api.BACKUP.subject(backup.key), status.failure
    if not failure:
        why = status.failure_reason or "no reason is given"
        fix = f"See why with: forestay why backup/{name} -n {namespace}"
        return Finding(cause=FAILED, subject=subject, summary=f"It failed: {why}", fix=fix)
    why = failure.summary if failure.subject == subject else f"{failure.subject}: {failure.summary}"
    return Finding(cause=FAILED, subject=subject, summary=f"It failed: {why}", fix=failure.fix)


def stall_of(backup: Backup) -> Finding | None:
    """Why one that has not ended does not get on."""
    for condition in backup.status.conditions:
        if (condition.type, condition.status) == ("Stalled", "True"):
            subject, _, told = condition.message.partition(": ")
            summary, _, fix = told.partition(". Fix: ")
            cause = re.sub(r"(?<!^)(?=[A-Z])", "-", condition.reason).lower()
            return Finding(cause=cause, subject=subject, summary=summary, fix=fix)
    return None
