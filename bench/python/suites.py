"""The command line that the benchmarks share."""

import argparse
from collections.abc import Callable, Mapping


def run_suites(
    description: str, suites: Mapping[str, Callable[..., None]], mebibytes: int | None = None
) -> None:
    """Runs those that are named. With `mebibytes`, each gets the bytes of a large input."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(suites)}; all unless named")
    if mebibytes is not None:
        parser.add_argument(
            "--mebibytes", type=int, default=mebibytes, help="the size of a large input"
        )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(suites):
        parser.error(f"there is no suite {unknown.pop()}")
    sizes = [] if mebibytes is None else [arguments.mebibytes << 20]
    for name in arguments.suites or suites:
        suites[name](*sizes)
