apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata:
  name: carts
spec:
  terminationPolicy: Delete
  clusterDef: redis
  topology: replication
  parameters:
    redis:
      maxmemory-policy: noeviction
  componentSpecs:
    - name: redis
      replicas: 2
      disableExporter: false
      resources:
        requests: {cpu: 100m, memory: 512Mi}
        limits: {memory: 512Mi}
      volumeClaimTemplates:
        - name: data
          spec:
            resources:
              requests:
                storage: 2Gi
    - name: redis-sentinel
      replicas: 3
      resources:
        requests: {cpu: 50m, memory: 128Mi}
        limits: {memory: 128Mi}
      volumeClaimTemplates:
        - name: data
          spec:
            resources:
              requests:
                storage: 1Gi
