"""The op by which an agent sends email."""

from wakeful.engine.declarations.email import Email
from wakeful.engine.ops.registry import op
from wakeful.engine.outside import door
from wakeful.engine.outside.outboxes import Outboxes
from wakeful.engine.outside.senders.email import Mailed
from wakeful.engine.work.steps import Step


@op("email/send", scope="outbox", for_agents=True, gives=Mailed)
async def send(step: Step, email: Email) -> None:
    """Send an email or a reply, after a sign-off unless the outbox spares its recipients one. Only inside a task."""
    if step.name not in step.run.effects:
        # Settled now, so that the card says whom it is from.
        outbox = step.run.engine.service(Outboxes).named(email.outbox).declared
        email = email.model_copy(update={"outbox": outbox.name, "sender": email.sender or outbox.sender})
    await door.send(step, email)
