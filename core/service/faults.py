"""The service's only log."""

import sys
import traceback


def log_fault(error: BaseException) -> None:
    """An exception's text may quote a patient's values, so only its kind and place are logged."""
    place = "".join(traceback.format_tb(error.__traceback__))
    print(f"A request failed with {type(error).__name__} at\n{place}", file=sys.stderr, flush=True)
