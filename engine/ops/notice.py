"""The op by which an agent tells people something."""

from wakeful.engine.declarations.channel import Notice
from wakeful.engine.ops.registry import op
from wakeful.engine.outside import door
from wakeful.engine.outside.senders.notice import Noticed
from wakeful.engine.work.steps import Step


@op("notice/send", scope="channel", for_agents=True, gives=Noticed)
async def send(step: Step, notice: Notice) -> None:
    """Tell the people who run this server something, on their own channels, with no sign-off. Only inside a task."""
    await door.send(step, notice)
