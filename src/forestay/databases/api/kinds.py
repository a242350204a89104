"""The kinds that the database operator serves."""

from forestay.kube import Kind

_APPS = "apps.kubeblocks.io"
_PROTECTION = "dataprotection.kubeblocks.io"

CLUSTER = Kind(_APPS, "v1", "Cluster", "clusters")
CLUSTER_DEFINITION = Kind(_APPS, "v1", "ClusterDefinition", "clusterdefinitions", namespaced=False)
COMPONENT_DEFINITION = Kind(
    _APPS, "v1", "ComponentDefinition", "componentdefinitions", namespaced=False
)
COMPONENT_VERSION = Kind(_APPS, "v1", "ComponentVersion", "componentversions", namespaced=False)
OPS_REQUEST = Kind("operations.kubeblocks.io", "v1alpha1", "OpsRequest", "opsrequests")
BACKUP = Kind(_PROTECTION, "v1alpha1", "Backup", "backups")
BACKUP_POLICY = Kind(_PROTECTION, "v1alpha1", "BackupPolicy", "backuppolicies")
BACKUP_REPO = Kind(_PROTECTION, "v1alpha1", "BackupRepo", "backuprepos", namespaced=False)
BACKUP_SCHEDULE = Kind(_PROTECTION, "v1alpha1", "BackupSchedule", "backupschedules")

# Installed only on request: with both OpsRequest kinds, `kubectl get opsrequest` is ambiguous.
CLUSTER_VERSION = Kind(_APPS, "v1alpha1", "ClusterVersion", "clusterversions", namespaced=False)
LEGACY_OPS_REQUEST = Kind(_APPS, "v1alpha1", "OpsRequest", "opsrequests")
