"""What a package's workflows import. docs/workflows.md is the manual."""

from wakeful.engine.reactions.workflow.context import Event, Workflow
from wakeful.engine.reactions.workflow.errors import StepFailed, TryAgain

__all__ = ["Event", "StepFailed", "TryAgain", "Workflow"]
