from forestay.causes import drivers
from forestay.causes.cause import Cause, Depth, Message, Sighting

cause = Cause(
    "driver-in-use",
    "A GPU driver cannot be replaced, because processes on the node still hold the old one.",
    Depth.MACHINE,
    explains=drivers.CONSEQUENCES,
    repeats=False,
)


@cause.in_text(
    r"could not unload NVIDIA driver kernel modules, driver is in use",
    r"failed to unload driver: (?:resource temporarily unavailable|device or resource busy)",
    r"module nvidia\w* is in use",
)
def _held(_: Message) -> Sighting:
    return Sighting(
        summary="The NVIDIA driver that is loaded is in use, so it cannot be unloaded.",
        fix="Stop what uses the GPUs on the node, and the pod goes on by itself. A rollout evicts"
        " only pods that request a GPU, so look for privileged pods and services of the host: fuser"
        " -v /dev/nvidia* /run/nvidia/driver/dev/nvidia*. A reboot also frees it.",
        subject="KernelModule/nvidia",
    )
