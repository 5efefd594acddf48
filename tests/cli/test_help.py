"""help, the man page, the completion, and a pipe with no file named."""

import json
import re
import subprocess
from pathlib import Path

import pytest

COMMANDS = ["count", "stats", "show", "merge", "hsti", "info", "generate", "bench", "sweep", "help"]


def flags_of(cohist, command):
    return set(re.findall(r"^ +(?:-\w, *)?(--[\w-]+)", cohist.ok(command, "--help"), re.M))


def test_help_is_that_of_the_command(cohist):
    assert cohist.ok("help") == cohist.ok("--help")
    for command in COMMANDS:
        assert cohist.ok("help", command) == cohist.ok(command, "--help")
    cohist.refuses(2, "must be one of count, stats", "help", "cuont")


@pytest.mark.parametrize("command", ["count", "stats"])
def test_flags_for_data_and_output_come_before_those_for_research(cohist, command):
    page = cohist.ok(command, "--help")
    places = [page.index(flag) for flag in ("--column", "--format", "--alpha", "--policy")]
    assert places == sorted(places)


def test_the_man_page_has_every_flag_under_its_command(cohist):
    page = cohist.ok("help", "--man")
    assert set(re.findall(r"^[.'](\w*)", page, re.M)) == {"TH", "SH", "SS", "PP", "TP", "nf", "fi"}
    sections = page.replace("\\-", "-").split(".SH \\&cohist ")[1:]
    assert [section.split()[0] for section in sections] == COMMANDS
    for command, section in zip(COMMANDS, sections, strict=True):
        assert set(re.findall(r"(--[\w-]+)\\fR", section)) == flags_of(cohist, command) - {"--help"}


def complete(cohist, line):
    Path("completion").write_text(cohist.ok("help", "--completion"))
    script = """source completion; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _cohist cohist "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    words = ["cohist", *line.split(" ")]
    return subprocess.check_output(["bash", "-ec", script, "-", *words], text=True).split()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", COMMANDS),
        ("s", ["stats", "show", "sweep"]),
        ("help c", ["count"]),
        ("count a.npy --log", ["--log", "--log-y"]),
        ("count --format ", ["chart", "csv", "json"]),
        ("stats --format ", ["table", "csv", "json"]),
        ("sweep --policy h", ["hguided"]),
        ("count --log-y ", []),
        ("count -o ", []),
        ("count --range -", []),
    ],
)
def test_bash_completes(cohist, line, words):
    assert complete(cohist, line) == words


def test_bash_knows_every_flag(cohist):
    for command in COMMANDS:
        assert set(complete(cohist, f"{command} --")) == flags_of(cohist, command)


def test_a_pipe_needs_no_name(cohist):
    table = "a,b\n1,5\n2,7\n"
    result = cohist.run("count", "--column", "b", "-b", 2, "--format", "json", input=table)
    assert json.loads(result.stdout)["edges"] == [5, 6, 7]
    assert json.loads(cohist.run("stats", "--format", "json", input="1\n2\n").stdout)["max"] == 2
    Path("numbers").write_text("3\n4\n")
    with open("numbers") as file:
        assert "2 samples" in cohist.run("count", stdin=file).stdout
    assert "1,000,000 samples" in cohist.run("count", "--preset", "ints", input="1\n").stdout
    assert "requires --dtype" in cohist.run("count", "--offset", 1, input="1\n").stderr
    assert "FILE or --preset" in cohist.run("count", stdin=subprocess.DEVNULL).stderr
