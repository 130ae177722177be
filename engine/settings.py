"""How a server is set up. Each setting is a flag of `wakeful serve` and a `WAKEFUL_*` variable."""

import socket
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ByteSize, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from wakeful.engine.declarations.values import Name
from wakeful.engine.home import DEFAULT_HOME, Home
from wakeful.engine.refusals import CannotStart


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WAKEFUL_", env_ignore_empty=True)

    home: Path = DEFAULT_HOME
    host: str = "127.0.0.1"
    port: int = Field(8501, ge=1, le=65535)
    database_url: SecretStr | None = None
    public_url: str | None = Field(None, pattern=r"^https?://[^/\s]+/?$")
    max_body: ByteSize = Field(ByteSize(25_000_000), gt=0)
    max_rate: int = Field(5000, gt=0)
    max_backlog: int = Field(1_000_000, gt=0)
    role: Annotated[tuple[Name, ...], NoDecode] = ()
    """With none, it holds them all."""
    max_runs: int = Field(1000, ge=1, le=10_000)
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    secret_key: SecretStr | None = Field(None, min_length=32)

    @field_validator("role", mode="before")
    @classmethod
    def _split(cls, roles: object) -> object:
        return roles.replace(",", " ").split() if isinstance(roles, str) else roles

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _in_any_case(cls, word: object) -> object:
        return word.lower() if isinstance(word, str) else word

    @property
    def node_name(self) -> str:
        return f"{socket.gethostname()}:{Home(self.home).path}"

    @property
    def local_url(self) -> str:
        """Where this machine reaches the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def url(self) -> str:
        """Where people and senders reach the server."""
        return (self.public_url or self.local_url).rstrip("/")


def read_settings(**given: Any) -> Settings:
    """From the environment, but for those that are given and not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        name, why = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        raise CannotStart(f"The setting {name.replace('_', '-')} (WAKEFUL_{name.upper()}) is wrong. {why}.") from None
