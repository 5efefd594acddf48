"""Fails if Hopper code reads a register too soon after clearing it.

    cuobjdump -sass PROGRAM | python3 tests/check_schedule.py

ptxas 13.0 leaves 13 cycles between `CS2R Rn, SRZ` and a use of Rn. If a predicated write of Rn lies
between them it may leave only 5, and with that write switched off the use sees the old value.
`condition ? pointer + index : nullptr` compiled to that.
"""

import re
import sys

LEAST_CYCLES = 13
INSTRUCTION = re.compile(
    r"/\*[0-9a-f]+\*/\s+(@\S+ )?(\S+) ?(.*?) ?;\s*/\* \w+ \*/\s*/\* (0x\w+) \*/"
)


def read_too_soon(clearing, following):
    first = int(clearing[2].split(",")[0][1:])
    register = re.compile(rf"\bR({first}|{first + 1})\b")
    cycles = stall(clearing)
    overwritten = False
    for instruction in following:
        predicate, name, operands, _ = instruction
        if cycles >= LEAST_CYCLES or name.startswith(("BRA", "CALL", "RET", "EXIT")):
            break
        written, _, read = operands.partition(",")
        if overwritten and register.search(operands if "[" in written else read):
            return True
        if "[" not in written and register.search(written):
            if not predicate or name.startswith("LD"):  # a load is waited for
                break
            overwritten = True
        cycles += stall(instruction)
    return False


def stall(instruction):
    return int(instruction[3], 16) >> 41 & 15


def main():
    seen = checked = 0
    faults = []
    for architecture in sys.stdin.read().split("code for sm_"):
        for function in architecture.split("Function : ")[1:]:
            code = INSTRUCTION.findall(function)
            seen += bool(code)
            if architecture[:2] != "90":
                continue
            checked += 1
            for place, instruction in enumerate(code):
                clears = instruction[1] == "CS2R" and re.fullmatch(r"R\d+, SRZ", instruction[2])
                if clears and read_too_soon(instruction, code[place + 1 : place + LEAST_CYCLES]):
                    faults.append(function.split()[0])
    if not seen:
        sys.exit("the input has no kernel's machine code, so nothing was checked")
    print(
        f"{checked} of {seen} kernels are for Hopper, {len(faults)} early reads", *faults, sep="\n"
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
