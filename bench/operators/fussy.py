"""The example operator, made to use more of the runtime: a finalizer, waits and findings."""

from examples.greeter import GREETING, Greeting, reconcile
from forestay.causes import Finding
from forestay.kube import kinds
from forestay.runtime import (
    Blocked,
    Context,
    Done,
    Finalizer,
    Manager,
    Outcome,
    Waiting,
    run_operator,
)

NAME = "fussy"
WAITS, STALLS = "waits", "stalls"


async def greet(greeting: Greeting, ctx: Context) -> Outcome:
    done = await reconcile(greeting, ctx)
    subject = GREETING.subject(greeting.key)
    if greeting.spec.name.startswith(WAITS):
        return Waiting(subject, "It asks to wait.", deadline=3600)
    if greeting.spec.name.startswith(STALLS):
        return Blocked(Finding(cause="asked", subject=subject, summary="It stalls", fix="Rename."))
    return done


async def clean_up(greeting: Greeting, ctx: Context) -> Outcome:
    await ctx.client.delete(kinds.CONFIG_MAP, greeting.key.name, greeting.key.namespace)
    return Done()


def setup(manager: Manager) -> None:
    finalizer = Finalizer("example.forestay.io/cleanup", clean_up)
    cache = manager.cache(GREETING, Greeting)
    manager.controller("greeting", cache, greet, finalizer=finalizer).owns(kinds.CONFIG_MAP)


if __name__ == "__main__":
    run_operator(NAME, setup)
