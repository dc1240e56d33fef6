#!/usr/bin/python3 -B
"""Tries each limit of mantis-limits(7): far above it, one above it, and at it or just below."""
import argparse
import os
import re
import resource
import sys
import time
from collections import Counter
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import rig
from rig import Fault, Refused, Unable
from table import TABLE, Elsewhere, Trial, Untried

TESTS = Path(__file__).resolve().parent.parent
ROW = re.compile(r"^\.It (.+?) Ta ([\d,]+)(\w?) Ta (?:Fl (\S+) )?Ta ", re.M)
UNITS = {"": 1, "s": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}


class Stated(NamedTuple):
    default: int
    option: str


def read_page(page: Path) -> dict[str, Stated]:
    return {name: Stated(int(number.replace(",", "")) * UNITS[unit], f"-{option}")
            for name, number, unit, option in ROW.findall(page.read_text())}


def must_refuse(trial: Trial, amount: int, option: list[str]) -> None:
    try:
        trial.attempt(amount, *option)
    except Refused as refusal:
        if trial.words not in str(refusal):
            raise Fault(f'the refusal of {amount} lacks "{trial.words}": {str(refusal)[:300]}')
    else:
        raise Fault(f"{amount} was not refused")


def try_limit(trial: Trial, stated: Stated, real: bool) -> str:
    limit, option, rig.cap = stated.default, [], trial.cap
    if trial.lowered and not real:
        limit, option, rig.cap = trial.lowered, [stated.option, str(trial.lowered)], Trial.cap
    if trial.files:
        limit = min(limit, resource.getrlimit(resource.RLIMIT_NOFILE)[1] // trial.files)
    began = time.monotonic()
    must_refuse(trial, limit * trial.far, option)
    took = time.monotonic() - began
    if trial.below == 1:
        must_refuse(trial, limit + 1, option)
    below = int(limit * trial.below)
    try:
        trial.attempt(below, *option)
    except Refused as refusal:
        raise Fault(f"{below} was refused: {str(refusal)[:300]}")
    return f"{below} works, and {limit * trial.far} is refused in {took:.2f}s"


def outcome(name: str, stated: Stated, real: bool) -> tuple[str, str]:
    match row := TABLE[name]:
        case Untried(why):
            return "untried", why
        case Elsewhere(suite, words):
            if re.search(f"^(@test|TEST).*{re.escape(words)}", (TESTS / suite).read_text(), re.M):
                return "elsewhere", suite
            return "FAILED", f'{suite} has no test of "{words}"'
        case Trial(slow=True) if not real:
            return "slow", "left to make limits"
    assert isinstance(row, Trial)
    try:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            return "held", try_limit(row, stated, real)
    except Unable as lack:
        return "untried", str(lack)
    except (Fault, OSError, HTTPException) as fault:
        return "FAILED", f"{type(fault).__name__}: {fault}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these limits")
    parser.add_argument("--real", action="store_true", help="lower no limit, and leave none out")
    parser.add_argument("--page", type=Path, default=TESTS.parent / "man/mantis-limits.7")
    arguments = parser.parse_args()
    page = read_page(arguments.page)
    if unmatched := page.keys() ^ TABLE.keys():
        sys.exit(f"limits: not in both the page and the table: {'; '.join(sorted(unmatched))}")
    if unknown := set(arguments.names) - page.keys():
        parser.error(f"no such limit: {'; '.join(sorted(unknown))}")

    os.environ["MANTIS_TOKEN"] = rig.TOKEN
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    verdicts: Counter[str] = Counter()
    for name in arguments.names or page:
        verdict, detail = outcome(name, page[name], arguments.real)
        print(f"{verdict:10}{name:27}{detail}", flush=True)
        verdicts[verdict] += 1
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    sys.exit("FAILED" in verdicts)


if __name__ == "__main__":
    main()
