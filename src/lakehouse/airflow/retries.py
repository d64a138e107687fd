"""Which failures are worth another try."""

from typing import Any

from airflow.sdk.definitions.retry_policy import RetryDecision, RetryPolicy
from google.api_core.exceptions import ClientError

from lakehouse.errors import LakehouseError
from lakehouse.warehouse import is_conflict

_FINAL_REASONS = {"invalidQuery", "invalid", "accessDenied", "bytesBilledLimitExceeded"}


class RetryWhatCanPass(RetryPolicy):
    """Every step is safe to repeat, but wrong SQL or a missing permission should be seen at once."""

    def evaluate(self, exception: BaseException, try_number: int, max_tries: int, context: Any = None) -> RetryDecision:
        details = exception.errors if isinstance(exception, ClientError) else []
        refused = any(isinstance(detail, dict) and detail.get("reason") in _FINAL_REASONS for detail in details)
        if isinstance(exception, LakehouseError) or (refused and not is_conflict(exception)):
            return RetryDecision.fail("Another try would end the same way.")
        return RetryDecision.default()
