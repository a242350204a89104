# The default BackupRepo, in a bucket that exists. First create its credential:
#   kubectl create secret generic backup-keys -n forestay \
#     --from-literal=accessKeyId=... --from-literal=secretAccessKey=...
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: BackupRepo
metadata:
  name: bucket
  annotations:
    dataprotection.kubeblocks.io/is-default-repo: "true"
spec:
  storageProviderRef: minio
  pvReclaimPolicy: Retain
  config:
    bucket: backups
    endpoint: http://minio.storage.svc:9000
  credential:
    name: backup-keys
