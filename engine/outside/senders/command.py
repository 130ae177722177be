"""A command as an effect: whether a person is asked, and what its ending means."""

import asyncio
import signal
from collections.abc import Iterator
from pathlib import Path

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.command import Command
from wakeful.engine.declarations.values import spell
from wakeful.engine.ops.shapes import View
from wakeful.engine.outside import sandbox
from wakeful.engine.outside.captures import LARGEST_OUTPUT
from wakeful.engine.outside.senders.base import Ending, Sender
from wakeful.engine.refusals import Invalid, Problem, Refusal
from wakeful.engine.service import Service
from wakeful.engine.work.outcomes import Failed
from wakeful.store.effects import Effect

AT_ONCE = 4

_STDERR_QUOTED = 1000


class Exited(View):
    exit_code: int | None = None
    """Null if a person confirmed that it ran."""
    stdout: str = ""
    stderr: str = ""
    cut: bool = False
    """Whether either was too long. The start of stdout is kept, and the end of stderr."""


class Sandboxes(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.room = asyncio.Semaphore(AT_ONCE)

    def review(self, agent: Agent) -> Iterator[str]:
        for position, file in enumerate(agent.commands.files):
            try:
                sandbox.require_showable(file.path, self.engine.home.path)
            except Invalid as refusal:
                raise Invalid.of(Problem(f"commands.files[{position}]", refusal.message)) from None
            if not Path(file.path).exists():
                yield f"There is no {file.path}, so its commands are refused until there is."
        if any(call.op == CommandSender.op for each in agent.subscribers for call in each.calls.values()):
            try:
                sandbox.require_installed()
            except Refusal as refusal:
                yield refusal.message


class CommandSender(Sender[Command], op="command/run"):
    _sandbox: sandbox.Sandbox

    @property
    def summary(self) -> str:
        return f"the command {self.request.summary:.500}"

    @property
    def place(self) -> str:
        return "(sandbox)"

    def clear(self) -> str | None:
        sandbox.require_installed()
        if self.agent.commands.frees(self.request.argv):
            return None
        return "Nothing in the agent's `commands.free` lets it run this unasked."

    async def get_ready(self) -> None:
        self._sandbox = sandbox.Sandbox(self.engine.home.path, self.agent)
        await self._sandbox.prepare()

    async def send(self, effect: Effect) -> Ending:
        command, program = self.request, f"{self.request.argv[0]:.200}"
        try:
            ran = await self._sandbox.run(command.argv, command.stdin or "", command.timeout)
        except (OSError, Refusal) as error:
            why = f"{program} could not be started: {error}"
            return Ending("not_taken", why, Failed(why))
        outcome = f"{program} {_how_it_ended(ran, command)}."
        if ran.exit_code in command.exit_codes and not ran.overflowed:
            cut = ran.stdout.is_cut or ran.stderr.is_cut
            exited = Exited(exit_code=ran.exit_code, stdout=ran.stdout.text, stderr=ran.stderr.text, cut=cut)
            return Ending("sent", outcome, exited)
        said = self.engine.masks.hide(ran.stderr.text).strip()[-_STDERR_QUOTED:]
        return Ending("failed", outcome, Failed(f"{outcome} It said: {said}" if said else outcome))


def _how_it_ended(ran: sandbox.Ran, command: Command) -> str:
    if ran.overflowed:
        return f"was cut off after {LARGEST_OUTPUT // 10**6} MB of output"
    if ran.exit_code is None:
        return f"was killed at its time limit of {spell(command.timeout)}"
    if ran.exit_code == 128 + signal.SIGXFSZ:
        return f"was killed for writing over {sandbox.LARGEST_FILE // 10**6} MB to one file"
    return f"exited with {ran.exit_code}"
