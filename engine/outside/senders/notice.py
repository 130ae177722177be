"""An agent's notice as an effect. It goes only to the owner's own channels, so it needs no sign-off."""

import asyncio
from datetime import timedelta

from pydantic import Field

from wakeful.engine.declarations.channel import Notice
from wakeful.engine.declarations.hosts import Rate
from wakeful.engine.notices import inert
from wakeful.engine.notices.channels import Channels, OpenChannel
from wakeful.engine.notices.digest import Message
from wakeful.engine.ops.shapes import View
from wakeful.engine.outside.senders.base import Ending, Sender
from wakeful.engine.refusals import Forbidden, NotFound
from wakeful.engine.work.outcomes import Failed
from wakeful.store.effects import Effect

RATE = Rate(30, timedelta(hours=1))


class Noticed(View):
    channels: list[str] = Field(default_factory=list)
    """Those that took it."""
    failed: dict[str, str] = Field(default_factory=dict)
    """Those that did not, each with why."""


class NoticeSender(Sender[Notice], op="notice/send"):
    _channels: list[OpenChannel]

    @property
    def summary(self) -> str:
        return f'the notice "{self.request.title or self.request.text:.80}"'

    @property
    def place(self) -> str:
        # One for each agent, so that one in a loop does not silence the rest.
        return f"notices/{self.agent.name}"

    @property
    def rate(self) -> Rate:
        return RATE

    def clear(self) -> None:
        channels, name, agent = self.engine.service(Channels), self.request.channel, self.agent.name
        hearing = [each for each in channels.by_name.copy().values() if "messages" in each.declared.hears]
        if not (wanted := [channels.named(name)] if name else hearing):
            raise NotFound("No channel hears messages from agents. Make one under Connections, or with channel/put.")
        self._channels = [each for each in wanted if not self.engine.roster.hides(agent, each.listener)]
        if not self._channels:
            raise Forbidden(f'"{agent}" is limited to some roles. Give one of them to the channel, in its `roles`.')

    async def send(self, effect: Effect) -> Ending:
        agent, title, channels = self.agent.name, self.request.title, self.engine.service(Channels)
        link = f"{self.engine.settings.url}/task?id={effect.task}"
        # Its name comes first, so that it cannot pass for the engine or another agent.
        heading = f"{agent}: {inert.line(title, len(title))}" if title else f"From {agent}"
        message = Message(heading, f"{inert.text(self.request.text)}\n{link}")
        results = await asyncio.gather(*(channels.deliver_now(each, message) for each in self._channels))
        by_name = {each.declared.name: result for each, result in zip(self._channels, results, strict=True)}
        missed = {name: result for name, result in by_name.items() if result}
        why = " ".join(f"{name}: {each.why}" for name, each in missed.items())
        if told := [name for name in by_name if name not in missed]:
            noticed = Noticed(channels=told, failed={name: each.why for name, each in missed.items()})
            return Ending("sent", f"Sent to {', '.join(told)}. {why}".strip(), noticed)
        status = max((each.status for each in missed.values()), key=("not_taken", "failed", "unknown").index)
        return Ending(status, why, Failed(why, passing=status != "failed"))
