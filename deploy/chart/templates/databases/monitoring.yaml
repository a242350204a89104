{{- /* Generated from src/forestay/install by `make chart`. Do not edit. */}}
{{- if .Values.operators.databases.enabled }}
{{- if not (include "forestay.anothers" (list "clusters.apps.kubeblocks.io" "clusterdefinitions.apps.kubeblocks.io" "componentdefinitions.apps.kubeblocks.io" "componentversions.apps.kubeblocks.io" "opsrequests.operations.kubeblocks.io")) }}
{{- if .Values.monitoring.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: forestay-databases
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ toJson (merge (dict "app.kubernetes.io/name" "forestay" "app.kubernetes.io/component" "databases" "app.kubernetes.io/part-of" "forestay") .Values.monitoring.podMonitor.labels) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: forestay
      app.kubernetes.io/component: databases
  podMetricsEndpoints:
    -
      port: metrics
      interval: {{ toJson .Values.monitoring.podMonitor.interval }}
      honorLabels: true
{{- end }}
{{- if .Values.monitoring.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: forestay-databases-exporters
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ toJson (merge (dict "app.kubernetes.io/name" "forestay" "app.kubernetes.io/component" "databases" "app.kubernetes.io/part-of" "forestay") .Values.monitoring.podMonitor.labels) }}
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      forestay.io/managed-by: forestay-databases
  podMetricsEndpoints:
    -
      port: http-metrics
      interval: {{ toJson .Values.monitoring.podMonitor.interval }}
      relabelings:
      - sourceLabels:
        - __meta_kubernetes_pod_label_app_kubernetes_io_instance
        targetLabel: cluster
      - sourceLabels:
        - __meta_kubernetes_pod_label_forestay_io_managed_by
        targetLabel: managed_by
{{- end }}
{{- if .Values.monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: forestay-databases
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ toJson (merge (dict "app.kubernetes.io/name" "forestay" "app.kubernetes.io/component" "databases" "app.kubernetes.io/part-of" "forestay") .Values.monitoring.alerts.labels) }}
spec: {{ toJson (fromYaml (.Files.Get "files/alerts/databases.yaml")) }}
{{- end }}
{{- end }}
{{- end }}
