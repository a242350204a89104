"""Keeps the pod's role label, and its report to the operator."""

import json
import logging
import shutil
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

from redis_agent.files import DATA
from redis_agent.kube import Api

_ROLE = "kubeblocks.io/role"
_REPORT = "forestay.io/redis-report"
_DEPOSED = "forestay.io/deposed-by"
_RECHECK_SECONDS = 10.0
_RETRY_SECONDS = 0.5
_SURE_SECONDS = 1.0


@dataclass(frozen=True)
class _Wanted:
    report: str
    role: str | None
    rivals: frozenset[str] = field(compare=False)
    sure_until: float = field(compare=False)
    """Later it may have been deposed. It can then keep the primary's label, but not take it."""


class Publisher:
    """Works in the background: the database must not wait for the API server."""

    def __init__(self, name: str) -> None:
        self.role: str | None = None
        """The label, as last seen."""
        self._name = name
        self._api = Api()
        self._wanted: _Wanted | None = None
        self._changed = threading.Event()
        threading.Thread(target=self._keep, daemon=True).start()

    def publish(
        self, report: dict[str, Any], role: str | None = None, rivals: Collection[str] = ()
    ) -> None:
        """`rivals` are the pods that may be labelled primary."""
        disk = shutil.disk_usage(DATA)
        percent = 100 * disk.used // (disk.used + disk.free or 1)
        # In steps, and only when it matters, since each change is a write.
        report = report | {"diskPercent": percent // 5 * 5 if percent >= 80 else 0}
        text = json.dumps({key: value for key, value in report.items() if value}, sort_keys=True)
        sure_until = time.monotonic() + _SURE_SECONDS if report.get("writable") else 0.0
        before, self._wanted = self._wanted, _Wanted(text, role, frozenset(rivals), sure_until)
        if self._wanted != before:
            self._changed.set()

    def _keep(self) -> None:
        problem = ""
        self._changed.wait()
        while True:
            self._changed.clear()
            try:
                self._write()
            except (OSError, HTTPException, ValueError) as error:
                overtaken = isinstance(error, HTTPError) and error.code == 409
                if not overtaken and problem != (problem := str(error)):
                    logging.warning("Cannot update this pod at the API server: %s", problem)
                time.sleep(0.05 if overtaken else _RETRY_SECONDS)
            else:
                problem = ""
                self._changed.wait(_RECHECK_SECONDS)

    def _write(self) -> None:
        """Two pods are never labelled primary.

        A pod reads itself, changes every rival, and then labels itself only if it is unchanged. So
        of two that try at once, one fails or is unlabelled before the other is labelled.
        """
        seen = self._api.get(f"pods/{self._name}")["metadata"]
        self.role, wanted = seen["labels"].get(_ROLE), self._wanted
        if wanted is None:
            return
        role, takes_lead = wanted.role, wanted.role == "primary" != self.role
        if takes_lead and time.monotonic() > wanted.sure_until:
            role, takes_lead = None, False
        if (role, wanted.report) == (self.role, seen.get("annotations", {}).get(_REPORT)):
            return
        change: dict[str, Any] = {"labels": {_ROLE: role}, "annotations": {_REPORT: wanted.report}}
        if role == "primary":
            change["resourceVersion"] = seen["resourceVersion"]
        for rival in wanted.rivals if takes_lead else ():
            self._depose(rival, f"{self._name}@{seen['resourceVersion']}")
        self._api.patch(f"pods/{self._name}", change)
        self.role = role

    def _depose(self, rival: str, mark: str) -> None:
        try:
            touched = self._api.patch(f"pods/{rival}", {"annotations": {_DEPOSED: mark}})
        except HTTPError as error:
            if error.code != 403:  # the right to a pod that was scaled away goes with it
                raise
            return
        if touched and touched["metadata"]["labels"].get(_ROLE) == "primary":
            self._api.patch(f"pods/{rival}", {"labels": {_ROLE: None}})
