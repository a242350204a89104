"""A day of someone who runs databases with `forestay db`, on real servers."""

import asyncio
import base64
import subprocess
import tarfile
from datetime import UTC, datetime

import pytest

from forestay.databases.api import kinds as api
from forestay.kube import kinds, read_manifests
from tests.real import CHECKOUT
from tests.support import FORESTAY, eventually

SMALL = "cpu=500m,memory=256Mi,storage=1Gi"

pytestmark = pytest.mark.slow


@pytest.fixture
def run(db, cluster):
    """`await run("db list", "an argument with spaces")` gives all that it printed."""
    flags = ("--kubeconfig", str(cluster.kubeconfig), "--namespace", db.namespace)

    async def command(line, *last, status=0):
        done = await asyncio.to_thread(
            subprocess.run,
            [*FORESTAY, *line.split(), *flags, *last],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=240,
        )
        print(f"$ forestay {line}", *last, f"\n{done.stdout}")
        assert done.returncode == status, done.stdout
        return done.stdout

    return command


async def test_postgresql_and_redis_from_creation_to_a_restore(db, run, engine_image, tmp_path):
    async def sql(statement, name="orders"):
        return (await run(f"db connect {name}", "--", "-XAtqc", statement)).strip()

    async def scheduled():
        listed = await db.client.list(api.BACKUP, db.namespace)
        return {(one["spec"]["backupMethod"], one["status"].get("phase")) for one in listed}

    for image in (("postgresql", "16"), ("redis",), ("backup-tools",)):
        engine_image(*image)
    await db.apply(*read_manifests(CHECKOUT / "examples/databases/backup-repo-volume.yaml"))
    postgresql = f"--cluster-definition postgresql --cluster-version 16 --set {SMALL}"
    redis = f"--cluster-definition redis --set {SMALL} --backup-enabled"
    await asyncio.gather(
        run(f"db create orders {postgresql} --pitr-enabled"),
        run(f"db create carts {redis}", "--backup-cron-expression", "* * * * *"),
    )
    assert "PONG" in await run("db connect carts", "--", "ping")
    await sql("create table rows as select 1 as n")
    await eventually(scheduled, lambda now: ("pg-basebackup", "Completed") in now, timeout=120)
    assert "is primary" in await run("db promote orders")
    await sql("insert into rows values (2)")
    before_the_mistake = datetime.now(UTC).isoformat()
    await sql("drop table rows")

    await run(f"db restore copy --source-cluster orders --restore-to-time {before_the_mistake}")
    assert await sql("select count(*) from rows", "copy") == "2"
    await run("db backup carts --name by-hand")
    assert ("datafile", "Completed") in await scheduled()
    assert "carts-redis-datafile-" in await run("db list-backups carts")
    described = await run("db describe orders")
    for text in (
        "primary",
        "secondary",
        "16.",
        "Last good backup: orders-",
        "restores to any time",
    ):
        assert text in described
    assert "* * * * *" in await run("db describe carts")
    assert "healthy" in await run("why cluster/orders -o json")

    await run(f"report -f {tmp_path / 'report.tar.gz'}")
    with tarfile.open(tmp_path / "report.tar.gz") as archive:
        written = b"".join(archive.extractfile(one).read() for one in archive if one.isfile())
    assert b"BackupSchedule" in written
    for secret in await db.client.list(kinds.SECRET):
        for key, value in secret.get("data", {}).items():
            if key in ("password", "key", "secretAccessKey"):
                assert base64.b64decode(value) not in written, secret["metadata"]["name"]
