"""The build's own decisions and checks, on made-up input."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def sass(*instructions, cycles):
    lines = (f"/*0000*/ {one} ; /* 0x0 */\n/* {cycles << 41:#x} */" for one in instructions)
    return "code for sm_90\nFunction : kernel\n" + "\n".join(lines)


EARLY_READ = "CS2R R2, SRZ", "@P0 MOV R2, R8", "IADD3 R4, R2, R5, RZ"


@pytest.mark.parametrize(
    ("listing", "status"),
    [("", 1), (sass(*EARLY_READ, cycles=2), 1), (sass(*EARLY_READ, cycles=7), 0)],
)
def test_the_schedule_check_passes_only_kernels_that_it_has_seen(listing, status):
    script = [sys.executable, ROOT / "tests" / "check_schedule.py"]
    result = subprocess.run(script, input=listing, capture_output=True, text=True)
    assert result.returncode == status
