from wakeful.engine.declarations.reaction import Action
from wakeful.engine.routing.templates import Scope
from wakeful.engine.work.steps import Step
from wakeful.store import tasks


async def converse(whole: Step, action: Action, scope: Scope, *, reports: bool = False) -> tasks.Step:
    raise NotImplementedError
