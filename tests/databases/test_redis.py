"""What the operator accepts for Redis, and what it makes of the pods' reports."""

import json

import msgspec
import pytest

from forestay.databases import access, labels
from forestay.databases.engines import engine_of
from forestay.databases.engines.group import Group
from forestay.databases.engines.redis import judging, layout
from forestay.databases.refusal import Refusal
from forestay.databases.views import InstancePod
from forestay.kube.times import timestamp
from tests.databases.samples import planned
from tests.real.redis_clusters import example

FIRST, SECOND = "carts-redis-0", "carts-redis-1"
PRIMARY = {"reign": 7, "writable": True, "watched": True}
REPLICA = {"follows": FIRST, "watched": True}
SHIPPED = access.engines()


def wanted(parameters=None, sentinel=None, **component):
    manifest = example("default", **component)
    manifest["spec"]["parameters"] = {"redis": parameters or {}, "redis-sentinel": sentinel or {}}
    return manifest


def standalone(**component):
    manifest = example("default", **component)
    del manifest["spec"]["topology"], manifest["spec"]["componentSpecs"][1]
    return manifest


def plan_of(manifest):
    return planned(manifest, *SHIPPED)


def named(plan, kind):
    return {one["metadata"]["name"]: one for one in plan.objects if one["kind"] == kind}


def group_of(reports, manifest=None, unready=(), since=None):
    """`reports` has each pod's role label and report."""
    database = plan_of(manifest or wanted()).database
    pods = {}
    for name, (role, report) in reports.items():
        text = json.dumps({"members": layout.members(database), **report}) if report else ""
        ready = {"type": "Ready", "status": str(name not in unready)}
        pod = {
            "metadata": {
                "name": name,
                "namespace": "default",
                "labels": {labels.ROLE: role} if role else {},
                "annotations": {labels.REDIS_REPORT: text},
            },
            "spec": {"containers": [{"name": "redis"}]},
            "status": {
                "conditions": [ready | {"lastTransitionTime": since or timestamp()}],
                "containerStatuses": [{"name": "redis", "state": {"running": {}}}],
            },
        }
        pods[name] = msgspec.convert(pod, InstancePod)
    return Group(None, database, database.components[0], pods, (), tuple(pods))


def judged(first=None, second=None, **options):
    reports = {FIRST: ("primary", PRIMARY | (first or {}))}
    reports[SECOND] = ("secondary", REPLICA | (second or {}))
    return judging.judge_redis(group_of(reports, **options))


def causes(findings):
    return {name: finding.cause for name, finding in findings.items()}


def test_services_and_rights_name_only_the_clusters_own_pods():
    plan = plan_of(wanted(services=[{"name": "redis-advertised", "serviceType": "NodePort"}]))
    services = named(plan, "Service")
    assert services["carts-redis-redis"]["spec"]["selector"][labels.ROLE] == "primary"
    assert services["carts-redis-sentinel-redis-sentinel"]["spec"]["ports"][0]["port"] == 26379
    pods, advertised = named(plan, "Role")["kb-carts-redis"]["rules"]
    assert (pods["verbs"], pods["resourceNames"]) == (["get", "patch"], [FIRST, SECOND])
    assert advertised["resourceNames"] == [f"carts-redis-redis-advertised-{n}" for n in (0, 1)]
    assert services.keys() > set(advertised["resourceNames"])


def test_the_default_topology_is_one_instance_with_no_sentinel():
    plan = plan_of(standalone(replicas=1))
    assert "sentinel" not in named(plan, "ConfigMap")["carts-redis-config"]["data"]["members"]


def test_only_a_parameter_that_redis_reads_at_its_start_restarts_pods():
    def revisions(manifest):
        return [one.revision for one in plan_of(manifest).components]

    plain = revisions(wanted())
    assert revisions(wanted({"maxclients": "99"}, {"parallel-syncs": "2"}, replicas=5)) == plain
    redis, sentinel = revisions(wanted({"io-threads": "2"}))
    assert (redis != plain[0], sentinel) == (True, plain[1])


@pytest.mark.parametrize(
    "parameters",
    [
        {"save": ""},
        {"save": '""'},
        {"save": "'900 1 60 1000'"},
        {"maxmemory": "100MB", "appendfsync": "Always"},
        {"hash-max-ziplist-entries": "64", "lua-time-limit": "0", "min-slaves-to-write": "1"},
        {"client-output-buffer-limit": "replica 1gb 256mb 60 pubsub 0 0 0"},
        {"notify-keyspace-events": "Ex$", "slowlog-log-slower-than": "-1"},
    ],
)
def test_parameters_are_taken_as_redis_conf_spells_them(parameters):
    file = named(plan_of(wanted(parameters)), "ConfigMap")["carts-redis-config"]["data"]
    assert file["redis.conf"].split("\n")[1:-1] == [" ".join(p) for p in sorted(parameters.items())]


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (wanted({"maxclient": "1"}), ['"maxclient"', "maxclients"]),
        (wanted({"x" * 100_000: "1"}), ["not a parameter"]),
        (wanted({"requirepass": "x"}), ["controlled by Forestay"]),
        (wanted({"slaveof": "elsewhere 6379"}), ["controlled by Forestay"]),
        (wanted({"maxclients": "100\nrequirepass x"}), ["maxclients is not valid", "from 64"]),
        (wanted({"maxclients": "2000000000"}), ["to 1000000"]),
        (wanted({"maxclients": "100\n"}), ["not valid"]),
        (wanted({"maxclients": "9" * 100_000}), ["not valid"]),
        (wanted({"maxclients": "1\u0660\u0660"}), ["not valid"]),
        (wanted({"maxmemory": "100Mi"}), ["such as 64mb"]),
        (wanted({"maxmemory": "1gb"}), ["memory limit (512Mi)"]),
        (wanted({"repl-timeout": "10"}), ["repl-ping-replica-period"]),
        (wanted({"save": "900"}), ["pairs"]),
        (wanted({"min-replicas-max-lag": "0"}), ["from 1"]),
        (wanted({"min-slaves-to-write": "2"}), ["no write would be taken"]),
        (wanted({"lua-time-limit": "1", "busy-reply-threshold": "2"}), ["same parameter"]),
        (wanted(sentinel={"down-after-milliseconds": "1000"}), ["redis-sentinel", "from 5000"]),
        (wanted(sentinel={"quorum": "1"}), ["controlled by Forestay"]),
        (wanted(sentinel={"hz": "1"}), ["failover-timeout"]),
        (wanted(serviceVersion="6.2.14"), ['"6.2.14"', "7"]),
        (wanted(tls=True), ["does not support TLS"]),
        (wanted(configs=[{"name": "config", "configMap": {"name": "x"}}]), ["spec.parameters"]),
        (wanted(services=[{"name": "pod", "serviceType": "NodePort"}]), ["advertised"]),
        (wanted(services=[{"name": f"redis{x}-advertised"} for x in ("", "-lb")]), ["one address"]),
        (standalone(replicas=2), ["replicas is 2", "topology replication"]),
    ],
)
def test_what_cannot_work_is_refused_with_the_fix(manifest, expected):
    with pytest.raises(Refusal) as raised:
        plan_of(manifest)
    assert all(text in str(raised.value) for text in expected), raised.value
    assert len(str(raised.value)) < 400


def test_databases_cannot_be_taken_away():
    more, fewer = (plan_of(wanted(p)).database.components[0] for p in ({"databases": "32"}, {}))
    engine_of(more).check_change(fewer, more)
    with pytest.raises(Refusal, match="below 32"):
        engine_of(more).check_change(more, fewer)


def test_a_whole_pair_has_an_heir_and_nothing_to_report():
    seen = judged()
    assert seen.heirs == [SECOND]
    assert not (seen.unwell or seen.failed or seen.pending or seen.risks or seen.recheck)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"writable": False}, {}, {FIRST: "fenced"}),
        ({}, {"follows": ""}, {SECOND: "not-replicating"}),
        ({}, {"watched": False}, {SECOND: "no-quorum"}),
        ({}, PRIMARY | {"reign": 8, "follows": ""}, {FIRST: "deposed", SECOND: "no-role"}),
        ({"reign": 0}, {}, {FIRST: "no-leader", SECOND: "no-leader"}),
    ],
)
def test_a_ready_pod_that_is_of_no_use_is_named_and_is_no_heir(first, second, expected):
    seen = judged(first, second)
    assert causes(seen.unwell) == expected
    assert not set(seen.heirs) & expected.keys()


def test_a_parameter_is_pending_until_each_instance_has_it():
    manifest, both = wanted({"maxclients": "99"}), {"parameters": {"maxclients": "99"}}
    assert judged(both, {}, manifest=manifest).pending.keys() == {SECOND}
    assert not judged(both, both, manifest=manifest).pending
    assert judged(both, {}).pending.keys() == {FIRST}
    refused = judged(both, {"rejected": {"maxclients": "too many"}}, manifest=manifest).rejected
    assert "maxclients: too many" in refused.summary


def test_risks_are_told_before_they_hurt():
    seen = judged({"diskPercent": 90}, {"copying": True}, unready=[SECOND])
    assert [risk.cause for risk in seen.risks] == ["disk-filling", "no-failover"]
    assert "copying" in seen.busy[SECOND]
    assert causes(judged({"blocked": True}, unready=[FIRST]).failed) == {FIRST: "not-answering"}
    assert causes(judged({"unsaved": True}).failed) == {FIRST: "cannot-save"}


def test_a_pod_that_never_reports_is_failed_in_time():
    pods = {FIRST: (None, None)}
    assert causes(judging.judge_redis(group_of(pods)).unwell) == {FIRST: "no-report"}
    late = judging.judge_redis(group_of(pods, since="2020-01-01T00:00:00Z"))
    assert "NetworkPolicy" in late.failed[FIRST].fix


def test_pods_that_run_and_wait_for_each_other_are_told_to_be_unreachable():
    pods = {
        name: (None, {"waitsFor": "absent", "awaited": [other]})
        for name, other in ((FIRST, SECOND), (SECOND, FIRST))
    }
    early = judging.judge_redis(group_of(pods, unready=pods))
    assert not early.failed
    assert f"waits for {SECOND}" in early.busy[FIRST]
    late = judging.judge_redis(group_of(pods, unready=pods, since="2020-01-01T00:00:00Z"))
    assert "8379" in late.failed[FIRST].fix
