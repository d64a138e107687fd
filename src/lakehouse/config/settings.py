"""include/lakehouse.yaml."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator

from lakehouse.config.environment import Environment, kept_apart
from lakehouse.config.why import Why
from lakehouse.config.yaml_file import Model, Name

Policy = Literal["block", "hold", "wait", "warn"]


def _value(value: Any) -> Any:
    if isinstance(value, float) and Decimal(str(value)).is_finite():
        return Decimal(str(value))
    if not isinstance(value, bool | int | str):
        raise ValueError("must be a number, true, false or text.")
    return value


class Settings(Model):
    name: Name
    owner: str = Field(min_length=1)
    start_date: date
    schedule: Literal["daily", "hourly"] = "daily"
    time_zone: str = "UTC"
    lookback_days: int = Field(3, ge=0, le=3650)
    backfill_step_rows: PositiveInt = 5_000_000
    checks: dict[Name, Policy] = Field(default_factory=dict)
    values: dict[Name, Annotated[Any, BeforeValidator(_value)]] = Field(default_factory=dict)
    why: Why | None = None
    environments: Annotated[dict[Name, Environment], AfterValidator(kept_apart)]

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone. Use a name such as UTC or Europe/Paris.') from None
        return name
