"""conda_install.py PREFIX SPEC...: installs conda-forge's packages, for an image's build stage."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

NOT_RUN = ("conda-meta", "include", "man", "share/doc", "share/info", "share/man", "lib/pkgconfig")


async def install(prefix: Path, specs: list[str]) -> None:
    channel = os.environ.get("CONDA_CHANNEL") or "conda-forge"
    detected = rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], specs, virtual_packages=detected)
    await rattler.install(records, prefix, show_progress=False)
    for name in NOT_RUN:
        shutil.rmtree(prefix / name, ignore_errors=True)
    for archive in prefix.glob("lib/*.a"):
        archive.unlink()


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
