"""Fills a new instance's data directory from a backup, before Patroni first starts."""

import os
import re
import shutil
import subprocess
import time
from datetime import datetime
from typing import Any

from backup.patroni import awaits_another
from backup.places import DATA, SCRATCH
from backup.programs import Failure, run, sql, write
from backup.store import Store

# The data gets its real name only once it is whole, so Patroni never sees a part of it.
_STAGE = DATA.with_name(f"{DATA.name}.restoring")
_PRIVATE = SCRATCH / "recovery"
_BASES_TRIED = 3
_PASSWORDS = {
    "postgres": "PATRONI_SUPERUSER_PASSWORD",
    "replicator": "PATRONI_REPLICATION_PASSWORD",
}


class _BadBase(Failure):
    """Another backup may do."""


def restore(request: dict[str, Any]) -> None:
    if os.environ.get("RESTORED") or awaits_another() or (DATA / "PG_VERSION").exists():
        return
    if not request:
        raise Failure("The Secret that describes the restore is missing")
    store, target = Store(request["store"]), request.get("time")
    failures = []
    for label in _bases(store, target) if target else [request["set"]]:
        try:
            _fetch(store, label)
            _check_version()
            _recover(store, target)
            break
        except _BadBase as failure:
            failures.append(failure)
    else:
        shutil.rmtree(_STAGE, ignore_errors=True)
        raise failures[0]
    _forget_source()
    _STAGE.rename(DATA)
    run(["sync", DATA.parent])


def _bases(store: Store, target: str) -> list[str]:
    """The newest first. An older one does as well, with more to replay."""
    limit = datetime.fromisoformat(target).timestamp()
    earlier = (one.label for one in reversed(store.sets()) if one.stopped + 1 <= limit)
    if labels := list(filter(store.has, earlier))[:_BASES_TRIED]:
        return labels
    raise Failure(f"The repo has no backup that ended before {target}")


def _fetch(store: Store, label: str) -> None:
    if not store.has(label):
        raise _BadBase(f"The files of backup {label} are missing from the repo")
    shutil.rmtree(_STAGE, ignore_errors=True)
    _STAGE.mkdir(0o700)
    try:
        store.run("restore", f"--pg1-path={_STAGE}", f"--set={label}", "--type=none")
    except Failure as failure:
        raise _BadBase(f"Backup {label} is damaged, or cannot be read: {failure}") from None


def _check_version() -> None:
    theirs = (_STAGE / "PG_VERSION").read_text().strip()
    ours = run(["postgres", "--version"]).split()[2].partition(".")[0]
    if theirs != ours:
        raise Failure(f"The backup is of PostgreSQL {theirs}, and this Cluster runs {ours}")


def _recover(store: Store, target: str | None) -> None:
    """Replays the WAL in a server that only this process can reach, and sets the passwords."""
    write(_PRIVATE / "empty.conf", "")
    write(_PRIVATE / "hba.conf", "local all postgres trust\n")
    control = run(["pg_controldata", _STAGE], os.environ | {"LC_ALL": "C"})
    settings = {
        "config_file": _PRIVATE / "empty.conf",
        "ident_file": _PRIVATE / "empty.conf",
        "hba_file": _PRIVATE / "hba.conf",
        "unix_socket_directories": _PRIVATE,
        "listen_addresses": "",
        "hot_standby": "off",
        "archive_mode": "off",
        "logging_collector": "off",
        "shared_buffers": "32MB",
        "max_prepared_transactions": re.findall(r"max_prepared_xacts setting: *(\d+)", control)[0],
    }
    # Even with no target it must end on a new timeline: standbys ask for the history file of
    # the current one, which is not in a backup.
    (_STAGE / "recovery.signal").touch()
    settings["restore_command"] = "false"
    if target:
        settings |= {
            "restore_command": f'pgbackrest --no-config --pg1-path={_STAGE} archive-get %f "%p"',
            "recovery_target_time": str(datetime.fromisoformat(target)),
            "recovery_target_action": "promote",
        }
    options = [f"--{name}={value}" for name, value in settings.items()]
    with (_PRIVATE / "log").open("w+") as log:
        server = subprocess.Popen(
            ["postgres", "-D", _STAGE, *options], env=store.environment, stderr=log
        )
        try:
            while not _accepts_connections():
                if server.poll() is not None:
                    log.seek(0)
                    raise _unreplayable(log.read())
                time.sleep(0.2)
            _set_passwords()
        finally:
            server.terminate()
            server.wait()
    if server.returncode:
        raise Failure("The restored server did not shut down cleanly")


def _unreplayable(log: str) -> Failure:
    fatal = re.search(r"(?:FATAL|PANIC):  (?!the database system)(.*)", log)
    reason = fatal[1] if fatal else log.strip().rpartition("\n")[2]
    # A backup can be of WAL that a failover then left behind.
    kind = _BadBase if "timeline" in reason else Failure
    return kind(f"The WAL cannot be replayed: {reason}")


def _accepts_connections() -> bool:
    return subprocess.call(["pg_isready", "--quiet", f"--host={_PRIVATE}", "-U", "postgres"]) == 0


def _set_passwords() -> None:
    """The new Cluster has Secrets of its own."""
    for role, variable in _PASSWORDS.items():
        encoded = os.environ[variable].encode().hex()
        statement = (
            "set log_statement = none; set log_min_error_statement = panic;"
            f"select format('alter role {role} password %L', "
            f"convert_from(decode('{encoded}', 'hex'), 'UTF8')) \\gexec"
        )
        try:
            sql(statement, _PRIVATE)
        except Failure:
            raise Failure(f"The password of the role {role} cannot be set") from None


def _forget_source() -> None:
    """Patroni would take the old Cluster's settings and standbys for this one's."""
    (_STAGE / "patroni.dynamic.json").unlink(missing_ok=True)
    (_STAGE / "postmaster.opts").unlink(missing_ok=True)
    if (base := _STAGE / "postgresql.base.conf").exists():
        base.replace(_STAGE / "postgresql.conf")
