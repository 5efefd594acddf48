"""The loop that every benchmark is timed by."""

import statistics
import time
from collections.abc import Callable, Collection
from typing import Any

Call = Callable[[], Any]
Check = Callable[[int, Any], object] | None


def time_in_turn(
    calls: Collection[Call],
    rounds: int,
    check: Check = None,
    turn_seconds: float = 0,
    slow: float = float("inf"),
) -> list[list[float]]:
    """Each call's seconds, run by run. Off the clock, `check` gets a call's index and answer.

    A call is repeated for `turn_seconds`. A round whose last run takes over `slow` is the last.
    """
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for index, call in enumerate(calls):
            began = end = time.perf_counter()
            while end <= began + turn_seconds:
                start = time.perf_counter()
                answer = call()
                if not check:
                    answer = None  # a caller in a loop pays for freeing it too
                end = time.perf_counter()
                times[index].append(end - start)
                if check:
                    check(index, answer)
                    answer = None
        if times[-1][-1] > slow:
            break
    return times


def medians(
    calls: Collection[Call], runs: int, check: Check = None, warm_ups: int = 0
) -> list[float]:
    return [
        statistics.median(own[warm_ups:]) for own in time_in_turn(calls, warm_ups + runs, check)
    ]
