{{- /* Generated from src/forestay/install by `make chart`. Do not edit. */}}
{{- if .Values.operators.databases.enabled }}
{{- if not (include "forestay.anothers" (list "clusters.apps.kubeblocks.io" "clusterdefinitions.apps.kubeblocks.io" "componentdefinitions.apps.kubeblocks.io" "componentversions.apps.kubeblocks.io" "opsrequests.operations.kubeblocks.io")) }}
{{- if .Values.operators.databases.crds }}
{{- if not (include "forestay.anothers" (list "clusters.apps.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/clusters.apps.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "clusters.apps.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD clusters.apps.kubeblocks.io belongs to another operator and does not serve v1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "clusterdefinitions.apps.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/clusterdefinitions.apps.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "clusterdefinitions.apps.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD clusterdefinitions.apps.kubeblocks.io belongs to another operator and does not serve v1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "componentdefinitions.apps.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/componentdefinitions.apps.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD componentdefinitions.apps.kubeblocks.io belongs to another operator and does not serve v1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "componentversions.apps.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/componentversions.apps.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD componentversions.apps.kubeblocks.io belongs to another operator and does not serve v1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "opsrequests.operations.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/opsrequests.operations.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "opsrequests.operations.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1alpha1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD opsrequests.operations.kubeblocks.io belongs to another operator and does not serve v1alpha1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "backups.dataprotection.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/backups.dataprotection.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "backups.dataprotection.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1alpha1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD backups.dataprotection.kubeblocks.io belongs to another operator and does not serve v1alpha1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "backuprepos.dataprotection.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/backuprepos.dataprotection.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "backuprepos.dataprotection.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1alpha1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD backuprepos.dataprotection.kubeblocks.io belongs to another operator and does not serve v1alpha1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "backuppolicies.dataprotection.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/backuppolicies.dataprotection.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "backuppolicies.dataprotection.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1alpha1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD backuppolicies.dataprotection.kubeblocks.io belongs to another operator and does not serve v1alpha1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "backupschedules.dataprotection.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/backupschedules.dataprotection.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "backupschedules.dataprotection.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1alpha1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD backupschedules.dataprotection.kubeblocks.io belongs to another operator and does not serve v1alpha1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if .Values.operators.databases.legacyKinds }}
{{- if not (include "forestay.anothers" (list "clusterversions.apps.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/clusterversions.apps.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "clusterversions.apps.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1alpha1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD clusterversions.apps.kubeblocks.io belongs to another operator and does not serve v1alpha1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- if not (include "forestay.anothers" (list "opsrequests.apps.kubeblocks.io")) }}
---
{{ .Files.Get "files/crds/opsrequests.apps.kubeblocks.io.yaml" }}
{{- else }}
{{- $served := false }}
{{- range (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "opsrequests.apps.kubeblocks.io").spec.versions }}
{{- $served = or $served (and .served (eq .name "v1alpha1")) }}
{{- end }}
{{- if not $served }}{{ fail "The CRD opsrequests.apps.kubeblocks.io belongs to another operator and does not serve v1alpha1, which Forestay needs. Replacing it could lose stored fields, so nothing was changed: upgrade that CRD from its own project first." }}{{ end }}
{{- end }}
{{- end }}
{{- if not (and (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") (lookup "apps.kubeblocks.io/v1" "ComponentDefinition" "" "mariadb") (not (dig "metadata" "labels" "forestay.io/shipped" "" (lookup "apps.kubeblocks.io/v1" "ComponentDefinition" "" "mariadb")))) }}
---
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata:
  name: mariadb
  annotations:
    forestay.io/connect: MYSQL_PWD="$MARIADB_ROOT_PASSWORD" exec mariadb --user=root "$@"
    helm.sh/resource-policy: keep
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") }}
    helm.sh/hook: post-install,post-upgrade
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") }}
    helm.sh/hook-delete-policy: hook-failed
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") }}
    meta.helm.sh/release-name: {{ toJson .Release.Name }}
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") }}
    meta.helm.sh/release-namespace: {{ toJson .Release.Namespace }}
    {{- end }}
  labels:
    forestay.io/shipped: 'true'
    app.kubernetes.io/managed-by: Helm
spec:
  description: One MariaDB server for each instance, with no replication between them.
  provider: Forestay
  serviceKind: MariaDB
  podManagementPolicy: Parallel
  volumes:
  - name: data
  systemAccounts:
  - name: root
    initAccount: true
    passwordGenerationPolicy:
      length: 24
  vars:
  - name: MARIADB_ROOT_PASSWORD
    valueFrom:
      credentialVarRef:
        name: root
        password: Required
  - name: MEMORY_LIMIT
    valueFrom:
      resourceVarRef:
        memoryLimit: Optional
  - name: TLS_ENABLED
    valueFrom:
      tlsVarRef:
        enabled: Optional
  tls:
    volumeName: tls
    mountPath: /etc/pki/tls
    caFile: ca.pem
    certFile: cert.pem
    keyFile: key.pem
  configs:
  - name: config
    volumeName: config
    files:
      my.cnf: |
        [mariadbd]
        skip_name_resolve
        innodb_flush_log_at_trx_commit = 1
        {{ "{{" }}- if .MEMORY_LIMIT }}
        innodb_buffer_pool_size = {{ "{{" }} div .MEMORY_LIMIT 2 }}
        {{ "{{" }}- end }}
        {{ "{{" }}- if eq .TLS_ENABLED "true" }}
        ssl_ca = /etc/pki/tls/ca.pem
        ssl_cert = /etc/pki/tls/cert.pem
        ssl_key = /etc/pki/tls/key.pem
        {{ "{{" }}- end }}
  parameters:
    config: config
    file: my.cnf
    allowed:
      character_set_server: '[a-z0-9]+'
      collation_server: '[a-z0-9_]+'
      innodb_buffer_pool_size: '[0-9]+[KMG]?'
      innodb_lock_wait_timeout: '[0-9]+'
      innodb_log_file_size: '[0-9]+[KMG]?'
      interactive_timeout: '[0-9]+'
      long_query_time: '[0-9]+(\.[0-9]+)?'
      max_allowed_packet: '[0-9]+[KMG]?'
      max_connections: '[1-9][0-9]{1,4}'
      max_statement_time: '[0-9]+(\.[0-9]+)?'
      require_secure_transport: ON|OFF
      slow_query_log: ON|OFF
      sql_mode: '[A-Z_,]*'
      table_open_cache: '[0-9]+'
      tmp_table_size: '[0-9]+[KMG]?'
      transaction_isolation: READ-UNCOMMITTED|READ-COMMITTED|REPEATABLE-READ|SERIALIZABLE
      wait_timeout: '[0-9]+'
  runtime:
    terminationGracePeriodSeconds: 300
    securityContext:
      runAsNonRoot: true
      runAsUser: 999
      runAsGroup: 999
      fsGroup: 999
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile:
        type: RuntimeDefault
    containers:
    - name: mariadb
      imagePullPolicy: IfNotPresent
      ports:
      - name: mysql
        containerPort: 3306
      readinessProbe:
        exec:
          command:
          - mariadb-admin
          - ping
          - --silent
          - --user=mysql
        periodSeconds: 2
        timeoutSeconds: 5
        failureThreshold: 5
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop:
          - ALL
      volumeMounts:
      - name: data
        mountPath: /var/lib/mysql
      - name: config
        mountPath: /etc/mysql
      - name: socket
        mountPath: /run/mysqld
      - name: tmp
        mountPath: /tmp
    volumes:
    - name: socket
      emptyDir: {}
    - name: tmp
      emptyDir: {}
{{- end }}
{{- if not (and (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") (lookup "apps.kubeblocks.io/v1" "ComponentVersion" "" "mariadb") (not (dig "metadata" "labels" "forestay.io/shipped" "" (lookup "apps.kubeblocks.io/v1" "ComponentVersion" "" "mariadb")))) }}
---
apiVersion: apps.kubeblocks.io/v1
kind: ComponentVersion
metadata:
  name: mariadb
  labels:
    forestay.io/shipped: 'true'
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/resource-policy: keep
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") }}
    helm.sh/hook: post-install,post-upgrade
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") }}
    helm.sh/hook-delete-policy: hook-failed
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") }}
    meta.helm.sh/release-name: {{ toJson .Release.Name }}
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") }}
    meta.helm.sh/release-namespace: {{ toJson .Release.Namespace }}
    {{- end }}
spec:
  compatibilityRules:
  - compDefs:
    - ^mariadb$
    releases:
    - '11.8'
  releases:
    -
      name: '11.8'
      serviceVersion: '11.8'
      images:
        mariadb: {{ toJson (print .Values.operators.databases.engineRegistry "/forestay-mariadb:11.8") }}
{{- end }}
{{- if not (and (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") (lookup "apps.kubeblocks.io/v1" "ComponentDefinition" "" "openldap") (not (dig "metadata" "labels" "forestay.io/shipped" "" (lookup "apps.kubeblocks.io/v1" "ComponentDefinition" "" "openldap")))) }}
---
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata:
  name: openldap
  annotations:
    forestay.io/connect: base=dc=$(echo "$LDAP_DOMAIN" | sed 's/\./,dc=/g'); printf %s "$LDAP_ADMIN_PASSWORD"
      | ldapsearch -x -LLL -H ldap://127.0.0.1:1389 -D "cn=admin,$base" -y /dev/stdin -b "$base" "$@"
    helm.sh/resource-policy: keep
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") }}
    helm.sh/hook: post-install,post-upgrade
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") }}
    helm.sh/hook-delete-policy: hook-failed
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") }}
    meta.helm.sh/release-name: {{ toJson .Release.Name }}
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentdefinitions.apps.kubeblocks.io") }}
    meta.helm.sh/release-namespace: {{ toJson .Release.Namespace }}
    {{- end }}
  labels:
    forestay.io/shipped: 'true'
    app.kubernetes.io/managed-by: Helm
spec:
  description: One OpenLDAP directory. Set LDAP_DOMAIN in the component's env before it first starts.
  provider: Forestay
  serviceKind: OpenLDAP
  replicasLimit:
    minReplicas: 1
    maxReplicas: 1
  volumes:
  - name: data
  services:
  - name: default
    spec:
      ports:
      - name: ldap
        port: 389
        targetPort: ldap
  systemAccounts:
  - name: admin
    initAccount: true
    passwordGenerationPolicy:
      length: 24
  vars:
  - name: LDAP_ADMIN_PASSWORD
    valueFrom:
      credentialVarRef:
        name: admin
        password: Required
  - name: LDAP_DOMAIN
    value: example.org
  - name: LDAP_PORT
    value: '1389'
  runtime:
    securityContext:
      runAsNonRoot: true
      runAsUser: 999
      runAsGroup: 999
      fsGroup: 999
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile:
        type: RuntimeDefault
    containers:
    - name: openldap
      imagePullPolicy: IfNotPresent
      ports:
      - name: ldap
        containerPort: 1389
      readinessProbe:
        tcpSocket:
          port: ldap
        periodSeconds: 2
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop:
          - ALL
      volumeMounts:
      - name: data
        mountPath: /var/lib/ldap
        subPath: database
      - name: data
        mountPath: /etc/ldap/slapd.d
        subPath: config
{{- end }}
{{- if not (and (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") (lookup "apps.kubeblocks.io/v1" "ComponentVersion" "" "openldap") (not (dig "metadata" "labels" "forestay.io/shipped" "" (lookup "apps.kubeblocks.io/v1" "ComponentVersion" "" "openldap")))) }}
---
apiVersion: apps.kubeblocks.io/v1
kind: ComponentVersion
metadata:
  name: openldap
  labels:
    forestay.io/shipped: 'true'
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/resource-policy: keep
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") }}
    helm.sh/hook: post-install,post-upgrade
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") }}
    helm.sh/hook-delete-policy: hook-failed
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") }}
    meta.helm.sh/release-name: {{ toJson .Release.Name }}
    {{- end }}
    {{- if not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "componentversions.apps.kubeblocks.io") }}
    meta.helm.sh/release-namespace: {{ toJson .Release.Namespace }}
    {{- end }}
spec:
  compatibilityRules:
  - compDefs:
    - ^openldap$
    releases:
    - '2.6'
  releases:
    -
      name: '2.6'
      serviceVersion: '2.6'
      images:
        openldap: {{ toJson (print .Values.operators.databases.engineRegistry "/forestay-openldap:2.6") }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
