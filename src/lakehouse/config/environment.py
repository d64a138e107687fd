"""Where a project runs: one entry under `environments` in lakehouse.yaml."""

from typing import Annotated

from pydantic import Field, PositiveInt

from lakehouse.config.yaml_file import Model

LOCAL = "local"
Label = Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,63}$")]


class Dataform(Model):
    region: str = Field("us-central1", pattern=r"^[a-z0-9-]+$")
    repository: str = Field("gold", pattern=r"^[\w-]+$")
    poll_seconds: float = Field(5, gt=0)
    timeout_minutes: PositiveInt = 60


class Environment(Model):
    project: str = Field(pattern=r"^[a-z][a-z0-9-]*[a-z0-9]$")
    location: str = Field("US", pattern=r"^[A-Za-z0-9-]+$")
    dataset_suffix: str = Field("", pattern=r"^[a-z0-9_]*$")
    labels: dict[Label, Label] = Field(default_factory=dict)
    maximum_bytes_billed: PositiveInt | None = None
    dataform: Dataform = Field(default_factory=Dataform)
