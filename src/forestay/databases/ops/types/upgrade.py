"""Upgrade: another version or definition, one pod at a time."""

from collections.abc import Sequence

from forestay.databases.api.common import Open
from forestay.databases.api.requests import OpsRequest, RequestSpec
from forestay.databases.model import Database
from forestay.databases.ops.operation import (
    Replacing,
    View,
    component_in,
    names_of,
)
from forestay.databases.refusal import Refusal


class Upgrade(Replacing):
    """A failed one is not undone, since the new version may already have changed the data."""

    type = "Upgrade"
    field = "upgrade"
    condition = "VersionUpgrading"
    component_fields = ("serviceVersion", "componentDef")

    def targets(self, request: RequestSpec, components: Sequence[str]) -> list[str]:
        upgrade = request.upgrade
        return list(components) if upgrade.cluster_version_ref else names_of(upgrade.components)

    def edit(self, request: OpsRequest, spec: Open, database: Database | None) -> None:
        upgrade = request.spec.upgrade
        if upgrade.cluster_version_ref:
            if database and not any(one.definition.legacy for one in database.components):
                raise Refusal(
                    "spec.upgrade.clusterVersionRef applies only to v1alpha1 definitions",
                    "Give spec.upgrade.components, each with its serviceVersion.",
                )
            spec["clusterVersionRef"] = upgrade.cluster_version_ref
        for index, change in enumerate(upgrade.components):
            given = {
                "serviceVersion": change.service_version,
                "componentDef": change.component_definition_name,
            }
            if not any(given.values()):
                raise Refusal(
                    f"spec.upgrade.components[{index}] changes nothing",
                    "Give a serviceVersion or a componentDefinitionName.",
                )
            component_in(spec, change.component_name).update((k, v) for k, v in given.items() if v)

    def remark(self, view: View) -> str:
        """A version may stand for an image of another minor one."""
        running = view.status.running_version
        return f'Component "{view.name}" runs {running}.' if running else ""

    def read(self, spec: Open, name: str) -> Open:
        shared = (
            {"clusterVersionRef": spec["clusterVersionRef"]} if "clusterVersionRef" in spec else {}
        )
        return super().read(spec, name) | shared
