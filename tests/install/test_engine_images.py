import re
import subprocess

from forestay.databases.shipped import engines
from tests.real import CHECKOUT


def test_make_builds_every_image_that_the_definitions_name():
    command = ["make", "--silent", "engine-images", "BUILDER=echo", "REGISTRY=example.com"]
    printed = subprocess.check_output(command, cwd=CHECKOUT, text=True)
    named = {
        image
        for manifest in engines("example.com")
        for release in manifest["spec"].get("releases", ())
        for image in release["images"].values()
    }
    assert set(re.findall(r"--tag (\S+)", printed)) == named
    assert all((CHECKOUT / file).exists() for file in re.findall(r"--file (\S+)", printed))
