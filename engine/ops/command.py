"""The op that runs a program."""

from wakeful.engine.declarations.command import Command
from wakeful.engine.ops.registry import op
from wakeful.engine.outside import door
from wakeful.engine.outside.senders.command import Exited, Sandboxes
from wakeful.engine.work.steps import Step


@op("command/run", for_agents=True, gives=Exited)
async def run(step: Step, command: Command) -> None:
    """Run a program in the agent's own folder, with no network, after a sign-off unless it is freed. Only in a task."""
    # It waits before the door, so that after a crash only those that were running are in doubt.
    async with step.run.engine.service(Sandboxes).room:
        await door.send(step, command)
