"""Puts the database controllers together."""

from forestay.databases.backups.expiry import Expiry
from forestay.databases.backups.policy import Policies
from forestay.databases.cluster.acceptance import Acceptance
from forestay.databases.cluster.controller import ClusterController
from forestay.databases.cluster.definitions import setup_definitions
from forestay.databases.inventory import Inventory, cluster_of
from forestay.databases.ops.controller import RequestControllers
from forestay.databases.predecessor import KubeBlocks
from forestay.runtime import Manager


def setup_controllers(manager: Manager) -> None:
    inventory, rival = Inventory(manager), KubeBlocks(manager)
    acceptance = Acceptance(manager, inventory)
    setup_definitions(manager, inventory, rival)
    clusters = ClusterController(manager, inventory, acceptance, rival)
    policies = Policies(manager, inventory, acceptance, rival)
    clusters.heed(policies.keep)
    clusters.watches(policies.policies, cluster_of)
    clusters.watches(policies.schedules, cluster_of)
    Expiry(manager, rival)
    RequestControllers(manager, inventory, acceptance, rival)
