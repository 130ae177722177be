"""How a server is set up. Each setting is a flag of `wakeful serve` and a `WAKEFUL_*` variable."""

from pathlib import Path
from typing import Annotated

from pydantic import ByteSize, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from wakeful.engine.declarations.values import Name
from wakeful.engine.home import DEFAULT_HOME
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
    secret_key: SecretStr | None = Field(None, min_length=32)

    @field_validator("role", mode="before")
    @classmethod
    def _split(cls, roles: object) -> object:
        return roles.replace(",", " ").split() if isinstance(roles, str) else roles

    @property
    def local_url(self) -> str:
        """Where this machine reaches the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def url(self) -> str:
        """Where people and senders reach the server."""
        return (self.public_url or self.local_url).rstrip("/")


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        name, why = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        raise CannotStart(f"The setting {name.replace('_', '-')} (WAKEFUL_{name.upper()}) is wrong. {why}.") from None
