"""Ops on workflows."""

from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import Listing, Page, View, page_of_views
from wakeful.engine.packages.installed import Packages
from wakeful.engine.reactions.workflow.offered import offers


class WorkflowView(View):
    name: str
    """As `do.workflow` takes it: `PACKAGE/file.py:function`."""
    package: str
    about: str
    """The first line of its docstring."""
    parameters: list[str]
    """The keys that its `input` may have."""


@op("workflow/list")
def list_workflows(call: Reading, listing: Listing) -> Page[WorkflowView]:
    """The workflows that packages offer, by name. Their code is read, and not run."""
    packages = call.engine.service(Packages)
    views = [
        WorkflowView(name=str(reference), package=reference.package, about=about, parameters=parameters)
        for name, package in sorted(packages.by_name.copy().items())
        if package.running
        for reference, about, parameters in offers(package.running.folder, name)
    ]
    return page_of_views(call.reader, views, WorkflowView, listing)
