"""The op by which an agent publishes to NATS."""

from wakeful.engine.declarations.stream import Publication
from wakeful.engine.ops.registry import op
from wakeful.engine.outside import door
from wakeful.engine.outside.senders.nats import Published
from wakeful.engine.sources.streams.streams import Streams
from wakeful.engine.work.steps import Step


@op("nats/publish", scope="stream", for_agents=True, gives=Published)
async def publish(step: Step, message: Publication) -> None:
    """Publish a message to a NATS stream, after a sign-off unless a host rule says otherwise. Only inside a task."""
    if step.name not in step.run.effects and not message.host:
        # Settled now, so that the card says where it goes.
        place = step.run.engine.service(Streams).named(message.stream).declared.place
        message = message.model_copy(update={"host": place})
    await door.send(step, message)
