"""Each way in which a cause is worded, by old and new versions of the programs that print it."""

import pytest

from forestay.causes import diagnose_message, patterns
from forestay.causes.catalogue import causes
from forestay.causes.diagnose import diagnose_object
from forestay.kube.times import timestamp

CALL = 'failed calling webhook "v.example.com": Post "https://hook.shop.svc:443/validate": '
USER = 'User "system:serviceaccount:shop:app"'

WORDINGS = {
    "rbac-forbidden": [
        (
            f'{USER} cannot patch resource "jobs/status" in API group "batch" in the namespace "a"',
            "patch jobs.batch/status in namespace a",
        ),
        (f'{USER} cannot list deployments.apps in the namespace "a"', "deployments.apps"),
        (f'{USER} cannot get path "/metrics"', "get /metrics"),
        (
            "User 'system:serviceaccount:a:b' cannot get resource 'nodes' in API group ''",
            "a/b may not get nodes",
        ),
        (
            'roles "r" is forbidden: user "u" is attempting to grant RBAC permissions not'
            ' currently held: {APIGroups:[""], Resources:["pods"]}',
            "on pods",
        ),
        (
            'services "s" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers',
            "services s",
        ),
        (
            "Forbidden (user=kube-apiserver, verb=get, resource=nodes, subresource=proxy)",
            "nodes/proxy",
        ),
    ],
    "webhook-tls": [
        (
            f"{CALL}x509: certificate is valid for localhost, not hook.shop.svc",
            "name of its Service",
        ),
        (f"{CALL}x509: certificate has expired or is not yet valid", "expired"),
        (
            "conversion webhook for a.io/v1, Kind=Queue failed: x509: certificate signed by"
            " unknown authority",
            "Queue",
        ),
        (
            "open /tmp/k8s-webhook-server/serving-certs/tls.crt: no such file or directory",
            "no certificate",
        ),
    ],
    "webhook-unreachable": [
        (f"{CALL}proxyconnect tcp: tls: first record does not look like TLS", "to a proxy"),
        (f'{CALL}service "hook" not found', "Service does not exist"),
        (
            "Post https://hook.shop.svc:443/admit?timeout=30s: context deadline exceeded",
            "shop/hook",
        ),
        (f"{CALL}net/http: TLS handshake timeout", "no answer"),
        (
            'failed calling admission webhook "old.example.com": the server is currently unable',
            "old.example.com",
        ),
    ],
    "admission-denied": [
        (
            'admission webhook "v.example.com" denied the request: replicas must be odd',
            "must be odd",
        ),
        ("ValidatingAdmissionPolicy 'guard' with binding 'b' denied request: keep it", "guard"),
    ],
    "immutable-field": [
        ("spec: Forbidden: spec is immutable after creation\n- \tVolumeName: a", "spec.volumeName"),
        (
            'admission webhook "v.a.io" denied the request: storageClassName is immutable',
            "storageClassName",
        ),
        (
            'Job.batch "j" is invalid: [spec.selector: Required value, spec.template: Invalid'
            " value: core.PodTemplateSpec{}: field is immutable]",
            "changes spec.template of Job j",
        ),
        (
            'StatefulSet.apps "db" is invalid: spec: Forbidden: updates to statefulset spec for'
            " fields other than 'replicas' are forbidden",
            "volumeClaimTemplates",
        ),
        (
            'Service "s" is invalid: spec.clusterIPs[0]: Invalid value: []string{"None"}: may not'
            " change once set",
            "spec.clusterIPs[0]",
        ),
        (
            'The RoleBinding "b" is invalid: roleRef: Invalid value: rbac.RoleRef{}: cannot change'
            " roleRef",
            "roleRef",
        ),
        (
            'PersistentVolumeClaim "c" is invalid: spec: Forbidden: spec is immutable after'
            " creation",
            "PersistentVolumeClaim c",
        ),
    ],
    "quota": [
        ("exceeded quota: objects, requested: pods=1, used: pods=9, limited: pods=9", "pods=9"),
        (
            "failed quota: q: must specify limits.cpu for: init; limits.memory for: init",
            "limits.memory for: init",
        ),
        (
            "insufficient quota to match these scopes: [{PriorityClass In [system-node-critical]}]",
            "system-node-critical",
        ),
        ("is forbidden: maximum memory usage per Container is 1Gi, but limit is 2Gi", "LimitRange"),
    ],
    "pod-security": [
        (
            'pods "a-" is forbidden: unable to validate against any security context constraint:'
            " [spec.containers[0].securityContext.runAsUser: Invalid value: 0]",
            "runAsUser",
        ),
        ('pods "a-" is forbidden: PodSecurityPolicy: unable to admit pod: []', "PodSecurityPolicy"),
        ("container has runAsNonRoot and image will run as root", "runAsNonRoot"),
    ],
    "referenced-object-missing": [
        ("secret shop/db-login referenced by queue orders is not found", "db-login"),
        ('secret not found {"secretName": "db-login"}', "db-login"),
        ('configmaps "settings" not found', "ConfigMap settings"),
        ("couldn't find key url in Secret shop/db", "Secret db has no key url"),
        (
            'error looking up service account shop/app: serviceaccount "app" not found',
            "namespace shop",
        ),
        ("no PriorityClass with name urgent was found", "urgent"),
        ("could not find secret shop/db-login", "Secret db-login"),
    ],
    "crd-missing": [
        (
            'no matches for kind "PodDisruptionBudget" in version "policy/v1beta1"',
            "version of Kubernetes",
        ),
        (
            "unable to retrieve the complete list of server APIs: a.io/v1: no matches for a.io/v1,"
            " Resource=",
            "a.io/v1",
        ),
        ("the server could not find the requested resource (post queues.a.io)", "queues.a.io"),
        ('the server doesn\'t have a resource type "queues"', "queues"),
    ],
    "aggregated-api-unavailable": [
        (
            "unable to retrieve the complete list of server APIs: a.io/v1: the server is currently"
            " unable to handle the request, b.io/v2: the server is",
            "b.io/v2",
        ),
        (
            "couldn't get resource list for a.io/v1beta1: Got empty response for: a.io/v1beta1",
            "v1beta1.a.io",
        ),
        ("v1.a.io failed with: failing or missing response from https://10.0.0.1", "v1.a.io"),
    ],
    "unschedulable": [
        ('0/2 nodes are available: 2 node(s) lack label "gpu".', 'lack label "gpu"'),
        (
            "No nodes are available that match all of the following predicates:: Insufficient cpu"
            " (3).",
            "Insufficient cpu",
        ),
        (
            "0/2 nodes are available: 2 node(s) had untolerated taint {gpu: true}.",
            "taint {gpu: true}",
        ),
    ],
    "pvc-pending": [
        (
            '0/2 nodes are available: persistentvolumeclaim "c" bound to non-existent'
            " persistentvolume",
            "is gone",
        ),
        (
            'failed to provision volume with StorageClass "ssd": rpc error: code = Internal desc ='
            " pool is full",
            "pool is full",
        ),
        (
            "0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind.",
            "no free volume",
        ),
    ],
    "volume-expansion-unsupported": [
        ("cannot grow claim data-db-0, as its class doesn't allow that", "data-db-0"),
        ('resize skipped {"pvc": "data-db-0", "allowVolumeExpansion": false}', "data-db-0"),
        (
            'PersistentVolumeClaim "d" is invalid: spec.resources.requests.storage: Forbidden:'
            " field can not be less than previous value",
            "cannot shrink",
        ),
        ("storage class local-path does not support volume expansion", "local-path"),
    ],
    "runtime-handler-missing": [
        ('RuntimeHandler "runsc" not supported', "runsc"),
        ('pod rejected: RuntimeClass "nvidia" not found', "no RuntimeClass"),
    ],
    "oom-killed": [
        (
            "memory: usage 524288kB, limit 524288kB Memory cgroup out of memory: Killed process 7"
            " (java)",
            "java is killed for using more memory than its limit of 512Mi",
        ),
    ],
    "panic": [
        ("fatal error: concurrent map writes", "concurrent map writes"),
        ("thread 'main' panicked at src/main.rs:9:5: no config", "src/main.rs:9"),
    ],
    "driver-kernel-headers": [
        (
            "kernel 6.1.0-9: the kernel headers for this kernel does not seem to be installed",
            "6.1.0-9",
        ),
        (
            "Error: Unable to find a match: kernel-headers-5.14.0-70.el9.x86_64",
            "5.14.0-70.el9.x86_64",
        ),
        ("The kernel source path '/lib/modules/6.1.0-9-amd64/build' is invalid.", "6.1.0-9-amd64"),
    ],
    "driver-secure-boot": [
        ("none [integrity] confidentiality; could not insert 'nvidia'", "most likely"),
        ("Lockdown: modprobe: unsigned module loading is restricted", "Secure Boot"),
        ("SecureBoot enabled. could not insert 'nvidia': Operation not permitted", "most likely"),
    ],
    "driver-in-use": [
        ("Could not unload NVIDIA driver kernel modules, driver is in use", "in use"),
        ("level=fatal msg=failed to unload driver: resource temporarily unavailable", "in use"),
        ("rmmod: ERROR: Module nvidia_uvm is in use", "in use"),
    ],
    "driver-nouveau": [("nouveau              2285568  1", "nouveau")],
    "nvml-mismatch": [
        (
            "nvidia-nvswitch: Version mismatch, kernel version 550.54 user version 535.1",
            "not match",
        ),
        ("CUDA: system has unsupported display driver / cuda driver combination", "not match"),
        (
            "NVRM: API mismatch: the client has the version 550.54, but NVRM: this kernel module"
            " has the version 535.104.05.",
            "(535.104.05)",
        ),
    ],
    "etcd-slow": [("wal: sync duration of 3.2s, expected less than 1s", "disk")],
    "evicted": [("The node was low on resource: ephemeral-storage.", "ephemeral-storage")],
    "eviction-blocked": [
        (
            'error when evicting pods/"db-0" -n "shop": Cannot evict pod as it would violate the'
            " pod's disruption budget.",
            "db-0",
        ),
    ],
    "api-server-unreachable": [
        (
            'Get "https://10.96.0.1:443/api?timeout=32s": dial tcp 10.96.0.1:443: i/o timeout',
            "10.96.0.1:443",
        ),
    ],
    "pod-setup-failed": [
        ('Multi-Attach error for volume "pv-1" Volume is already used by pod(s) db-0', "pv-1"),
    ],
}


@pytest.mark.parametrize("cause", WORDINGS)
def test_each_wording_gives_its_cause_and_what_it_names(cause):
    for text, named in WORDINGS[cause]:
        finding = diagnose_message(text, "Queue/shop/orders")
        assert finding is not None, text
        assert (finding.cause, finding.subject) == (cause, "Queue/shop/orders"), text
        assert named in finding.summary


@pytest.mark.parametrize(
    "text",
    [
        'Release "shop" does not exist. Installing it now.',
        "Unable to determine if Secure Boot is enabled: No such file or directory",
        'MountVolume.SetUp failed for volume "v" : failed to sync configmap cache: timed out',
        '"OOMKilled": false',
        "secret key not found",
        "Observed a panic: killing connection/stream because serving request timed out",
    ],
)
def test_what_only_resembles_a_fault_is_none(text):
    assert diagnose_message(text, "Pod/a") is None


def test_a_deletion_is_a_fault_only_once_it_has_lasted():
    def deleted(at):
        metadata = {"name": "q", "deletionTimestamp": at, "finalizers": ["example.com/drain"]}
        return diagnose_object({"kind": "Queue", "metadata": metadata})

    assert deleted(timestamp()) is None
    assert deleted("2020-01-01T00:00:00Z").cause == "finalizer-blocking"


def test_causes_explain_only_causes_that_exist():
    explained = {name for cause in causes().values() for name in cause.explains}
    assert explained <= causes().keys()


def test_no_phrase_matches_empty_text():
    phrases = [phrase for cause in causes().values() for phrase, _ in cause.text_readers]
    assert [phrase for phrase in phrases if patterns.has(phrase, "")] == []
