"""BackupPolicy and BackupSchedule: how a component may be backed up, and when it is."""

from typing import Annotated, Literal

from msgspec import Meta

from forestay.databases import labels
from forestay.databases.api.common import Labels
from forestay.databases.api.status import Fault
from forestay.databases.api.unserved import Ignored, Refused
from forestay.kube import Key, Model, Resource
from forestay.runtime import Status

DEFAULT_RETENTION = "7d"
MAX_SCHEDULES = 32
MAX_DEADLINE_MINUTES = 1440


class PodSelector(Model, frozen=True, kw_only=True):
    match_labels: Annotated[
        Labels, Meta(description="Only the labels of the Cluster and the component are read.")
    ] = {}
    match_expressions: Refused = None
    fallback_label_selector: Ignored = None
    strategy: Ignored = None
    use_parent_selected_pods: Ignored = None


class BackupTarget(Model, frozen=True, kw_only=True):
    """The component that is backed up. Its engine picks the instance."""

    pod_selector: PodSelector = PodSelector()
    name: Ignored = None
    connection_credential: Ignored = None
    container_port: Ignored = None
    service_account_name: Ignored = None
    resources: Refused = None


class BackupMethod(Model, frozen=True, kw_only=True):
    name: Annotated[str, Meta(description="One of the engine's methods.")]
    snapshot_volumes: Refused = None
    action_set_name: Ignored = None
    compatible_method: Ignored = None
    env: Ignored = None
    runtime_settings: Ignored = None
    target: Ignored = None
    target_volumes: Ignored = None
    targets: Refused = None


class PolicySpec(Model, frozen=True, kw_only=True):
    backup_methods: Annotated[tuple[BackupMethod, ...], Meta(max_length=32)]
    backup_repo_name: Annotated[str, Meta(description="Default: the default BackupRepo.")] = ""
    backoff_limit: Annotated[
        int, Meta(ge=0, le=10, description="How often a failed attempt is repeated. Default: 2.")
    ] = 2
    target: BackupTarget = BackupTarget()
    retention_policy: Annotated[
        Literal["retainLatestBackup", "none"] | None,
        Meta(description="Either way, the last good Backup never expires."),
    ] = None
    path_prefix: Ignored = None
    encryption_config: Refused = None
    targets: Refused = None
    use_kopia: Refused = None


class PolicyStatus(Status, frozen=True, kw_only=True):
    phase: Annotated[str | None, Meta(description="Available or Unavailable.")] = None
    message: str | None = None


class BackupPolicy(Resource, frozen=True, kw_only=True):
    """How one component of a Cluster may be backed up, and where to."""

    spec: PolicySpec
    status: PolicyStatus = PolicyStatus()

    @property
    def cluster(self) -> Key:
        return Key(self.metadata.namespace, self._selected(labels.INSTANCE))

    @property
    def component(self) -> str:
        return self._selected(labels.COMPONENT)

    @property
    def methods(self) -> list[str]:
        return [method.name for method in self.spec.backup_methods]

    def _selected(self, label: str) -> str:
        selected = self.spec.target.pod_selector.match_labels
        return selected.get(label) or self.metadata.labels.get(label, "")


class Schedule(Model, frozen=True, kw_only=True):
    backup_method: str
    cron_expression: Annotated[
        str, Meta(description="Five fields, in UTC. A continuous method ignores it.")
    ]
    name: Annotated[str, Meta(description="Default: the method.")] = ""
    enabled: bool = False
    retention_period: Annotated[str, Meta(description="Such as 30d or 1d12h. Default: 7d.")] = ""
    parameters: Refused = None

    @property
    def key(self) -> str:
        return self.name or self.backup_method


class ScheduleSpec(Model, frozen=True, kw_only=True):
    backup_policy_name: str
    schedules: Annotated[tuple[Schedule, ...], Meta(max_length=MAX_SCHEDULES)]
    starting_deadline_minutes: Annotated[
        Annotated[int, Meta(ge=0, le=MAX_DEADLINE_MINUTES)] | None,
        Meta(description="How late a run may start. Default: until the next one is due."),
    ] = None


class RunStatus(Model, frozen=True, kw_only=True):
    phase: Annotated[str | None, Meta(description="Available or Failed.")] = None
    failure_reason: str | None = None
    cron_expression: Annotated[str | None, Meta(description="The one that is in force.")] = None
    settled_until: Annotated[
        str | None, Meta(description="No due time up to this one is still to be acted on.")
    ] = None
    last_schedule_time: str | None = None
    last_successful_time: str | None = None
    last_missed_time: str | None = None
    next_schedule_time: str | None = None
    failure: Fault | None = None


class ScheduleStatus(Status, frozen=True, kw_only=True):
    phase: Annotated[str | None, Meta(description="Available or Failed.")] = None
    failure_reason: str | None = None
    schedules: dict[str, RunStatus] | None = None


class BackupSchedule(Resource, frozen=True, kw_only=True):
    """When Backups are made by one BackupPolicy, and how long they are kept."""

    spec: ScheduleSpec
    status: ScheduleStatus = ScheduleStatus()


def policy_name(cluster: str, component: str) -> str:
    return f"{cluster}-{component}-backup-policy"


def schedule_name(cluster: str, component: str) -> str:
    return f"{cluster}-{component}-backup-schedule"
