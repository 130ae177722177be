"""What the commands share."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

commands = App(
    name="wakeful",
    help="A home for always-on agents that ask before anything leaves.",
    version=lambda: version("wakeful"),
)

Home = Annotated[Path | None, Parameter(env_var="WAKEFUL_HOME", help="The server's folder. Default: your data folder.")]
Url = Annotated[str | None, Parameter(env_var="WAKEFUL_URL", help="The server. Default: the one using the home.")]
Token = Annotated[str | None, Parameter(env_var="WAKEFUL_TOKEN", help="An API key. Default: the owner's token.")]
