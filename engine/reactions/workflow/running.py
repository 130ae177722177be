from typing import Any

from wakeful.engine.declarations.reaction import Reaction
from wakeful.engine.routing.templates import Scope
from wakeful.engine.work.runs import Run


async def carry_out(run: Run, reaction: Reaction, scope: Scope) -> Any:
    raise NotImplementedError
