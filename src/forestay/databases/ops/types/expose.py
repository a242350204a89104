"""Expose: more Services for a component, or fewer."""

from collections.abc import Sequence

from forestay.databases.api import requests as api
from forestay.databases.api.common import Open
from forestay.databases.api.requests import OpsRequest, RequestSpec
from forestay.databases.model import Component, Database
from forestay.databases.ops.operation import (
    Item,
    Operation,
    View,
    component_in,
    names_of,
)
from forestay.databases.plan.services import headless
from forestay.databases.refusal import Refusal
from forestay.kube import Key, kinds


class Expose(Operation):
    type = "Expose"
    field = "expose"
    condition = "Exposing"
    phases = None
    queue = "own"
    gives_up_on_faults = False

    def targets(self, request: RequestSpec, components: Sequence[str]) -> list[str]:
        return names_of(request.expose)

    def edit(self, request: OpsRequest, spec: Open, database: Database | None) -> None:
        for index, change in enumerate(request.spec.expose):
            name = change.component_name
            if change.switch is None:
                component_in(spec, name)["services"] = [
                    {
                        "name": one.name,
                        "serviceType": one.service_type,
                        "annotations": one.annotations,
                    }
                    for one in change.services
                ]
                continue
            if not change.services:
                raise Refusal(f"spec.expose[{index}].services is empty", "Name the Services.")
            named = {f"{name}-{one.name}": one for one in change.services}
            services = [one for one in spec.get("services", ()) if one["name"] not in named]
            if change.switch == "Enable" and database and (component := database.component(name)):
                services += [_entry(component, key, one) for key, one in named.items()]
            spec["services"] = services

    def read(self, spec: Open, name: str) -> Open:
        shared = [one for one in spec.get("services", ()) if one.get("componentSelector") == name]
        own = {f"{name}-{one['name']}": one for one in component_in(spec, name).get("services", ())}
        return {"services": {one.get("serviceName", ""): one for one in shared} | own}

    def items(self, view: View) -> list[Item]:
        before, after = view.before.get("services", {}), view.after.get("services", {})
        changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
        return [_item(view, f"{view.cluster.key.name}-{key}") for key in changed]


def _entry(component: Component, name: str, service: api.ExposedService) -> Open:
    definition = component.definition.spec
    usual = (definition.services[0].spec if definition.services else headless(component)["spec"])[
        "ports"
    ]
    leader = next((role.name for role in definition.roles if component.leads(role.name)), "")
    spec = {
        "type": service.service_type,
        "ports": list(service.ports or usual),
        "selector": service.pod_selector,
        "ipFamilies": list(service.ip_families),
        "ipFamilyPolicy": service.ip_family_policy,
    }
    entry = {
        "name": name,
        "serviceName": name,
        "componentSelector": component.name,
        "roleSelector": service.role_selector or ("" if service.pod_selector else leader),
        "annotations": service.annotations,
        "spec": {field: value for field, value in spec.items() if value},
    }
    return {field: value for field, value in entry.items() if value}


def _item(view: View, name: str) -> Item:
    """The controller has applied this generation, so only a refusal can be outstanding."""
    key = Key(view.cluster.key.namespace, name)
    for condition in view.cluster.status.conditions:
        if condition.type == "ApplyResources" and kinds.SERVICE.subject(key) in condition.message:
            return Item(f"Service/{name}", "Failed", condition.message)
    stored = view.inventory.services.get(key)
    service = stored.manifest() if stored else {}
    balanced = service.get("spec", {}).get("type") == "LoadBalancer"
    if balanced and not service.get("status", {}).get("loadBalancer"):
        remark = "it gets an address only if the cluster has a load balancer controller"
        return Item(f"Service/{name}", "Succeed", remark)
    return Item(f"Service/{name}", "Succeed")
