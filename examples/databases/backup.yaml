# One full backup of the Cluster in postgresql.yaml, to the default BackupRepo.
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata:
  name: orders-1
spec:
  backupPolicyName: orders-postgresql-backup-policy
  backupMethod: pg-basebackup
  retentionPeriod: 30d
