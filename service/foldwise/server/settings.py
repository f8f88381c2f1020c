"""Settings, from flags or from FOLDWISE_* variables."""

import sys
from dataclasses import fields
from typing import Annotated, Any, Literal

from pydantic import ByteSize, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from foldwise.errors import InvalidRequestError
from foldwise.limits import MIB, Limits
from foldwise.options import option
from foldwise.server import machine

Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOLDWISE_", env_ignore_empty=True, frozen=True)

    host: str = option("The address to listen on.", "127.0.0.1")
    port: int = option("The port to listen on.", 8000, ge=0, le=65535)
    root_path: str = option("The path prefix that a gateway strips, such as /foldwise.", "")
    token: SecretStr | None = option("If set, calls and /metrics need `Authorization: Bearer TOKEN`.")
    log_level: Literal["debug", "info", "warning", "error"] = option("`info` logs each call.", "info")

    memory_bytes: ByteSize | None = option(
        "Memory for the whole service. Default: the container's limit.", ge=512 * MIB
    )
    cores: Count | None = option("Large requests that run at once. Default: the container's cores.")
    queue_size: int = option("Large requests that may wait for their turn.", 32, ge=0)
    queue_seconds: Seconds = option("How long a request may wait for its turn.", 15)
    deadline_seconds: Seconds = option("How long a request may take in all.", 300)
    stall_seconds: Seconds = option("How long an upload or a download may stand still.", 30)
    keep_alive_seconds: Count = option("How long an idle connection stays open; longer than the gateway's.", 75)
    drain_seconds: int = option("After SIGTERM, how long to go on serving with readiness off.", 1, ge=0)
    grace_seconds: Count = option("After that, how long requests in flight have to finish.", 25)

    max_body_bytes: ByteSize = option("The size of a body after decompression.", Limits.max_body_bytes, ge=1)
    max_rows: Count = option("Rows in a request.", Limits.max_rows)
    max_row_numbers: Count = option("Row numbers, or table cells, in an answer.", Limits.max_row_numbers)
    max_splits: Count = option("Splits in a request, inner ones included.", Limits.max_splits)
    max_class_cells: Count = option("Splits x classes.", Limits.max_class_cells)
    max_row_visits: Count = option("Rows x the splits that must each be worked through.", Limits.max_row_visits)
    max_search_steps: Count = option("Candidates that the optimiser weighs.", Limits.max_search_steps)
    max_duplicate_work: Count = option("Multiply-adds of the search for near duplicates.", Limits.max_duplicate_work)

    @field_validator("port", mode="before")
    @classmethod
    def _unless_a_service_link(cls, port: Any) -> Any:
        """Kubernetes gives each pod FOLDWISE_PORT=tcp://ADDRESS:PORT if a Service is named foldwise."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("root_path")
    @classmethod
    def _as_prefix(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @classmethod
    def load(cls, flags: dict[str, Any]) -> "Settings":
        try:
            return cls(**flags)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            detail = f"The setting {name} (FOLDWISE_{name.upper()}) is not valid. {fault['msg']}."
            raise InvalidRequestError("invalid_setting", name, detail) from None

    @property
    def limits(self) -> Limits:
        names = [field.name for field in fields(Limits) if field.name.startswith("max_")]
        return Limits(**{name: min(int(getattr(self, name)), sys.maxsize) for name in names})

    def resources(self) -> tuple[int, int]:
        """The memory and the cores to plan with. A core without memory to go with it is of no use."""
        memory = int(self.memory_bytes or machine.memory_bytes())
        return memory, self.cores or max(min(machine.cores(), memory // (768 * MIB)), 1)
