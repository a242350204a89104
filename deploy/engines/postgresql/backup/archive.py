"""PostgreSQL's archive_command."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from backup.places import ARCHIVE_ERROR, ARCHIVING, DATA, TAKING
from backup.programs import Failure, lock, write
from backup.store import Store
from backup.wal import Lineage


def archive(file: str) -> None:
    path = DATA / file
    try:
        for settings in _destinations():
            store = Store(settings)
            _push(store, path)
            if path.suffix == ".history":
                _make_up_for_old_primary(store, path)
    except Failure as failure:
        write(ARCHIVE_ERROR, str(failure))
        raise
    ARCHIVE_ERROR.unlink(missing_ok=True)


def continuous() -> dict[str, Any] | None:
    return _read(ARCHIVING)


def _read(path: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads(path.read_text() or "{}")) or None
    except FileNotFoundError:
        return None


def _destinations() -> Iterator[dict[str, Any]]:
    if always := continuous():
        yield always
    with lock("taking", wait=False) as free:
        if free is not None:  # left by a backup that was killed
            TAKING.unlink(missing_ok=True)
    if (meanwhile := _read(TAKING)) and meanwhile != always:
        yield meanwhile


def _push(store: Store, path: Path) -> None:
    try:
        store.run("archive-push", str(path))
    except Failure as failure:
        if "FileMissingError" not in str(failure):
            raise
        store.prepare()
        store.run("archive-push", str(path))


def _make_up_for_old_primary(store: Store, history: Path) -> None:
    """A primary can die with segments that it streamed to this instance and never archived."""
    folder = DATA / "pg_wal"
    streamed = sorted(folder / done.stem for done in folder.glob(f"archive_status/{'?' * 24}.done"))
    archived = store.segments()
    for segment in streamed:
        # It may be recycled at any moment. A gap that stays shows in the window.
        with suppress(FileNotFoundError):
            lineage = Lineage.of(int(history.stem, 16), history.read_text(), segment.stat().st_size)
            if segment.name not in archived and lineage.includes(segment.name):
                with suppress(Failure):
                    store.run("archive-push", str(segment))
