# The default BackupRepo, on a claim in the operator's namespace.
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: BackupRepo
metadata:
  name: volume
  annotations:
    dataprotection.kubeblocks.io/is-default-repo: "true"
spec:
  storageProviderRef: pvc
  pvReclaimPolicy: Retain
  volumeCapacity: 10Gi
