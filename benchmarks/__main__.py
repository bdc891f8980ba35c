"""Run benchmark suites and print their results as Markdown."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

SYNTHETIC = {
    "exact": "speed:exact",
    "binned": "speed:binned",
    "unlimited": "speed:unlimited",
    "bayes": "speed:bayes",
    "scoring": "speed:scoring",
    "shapes": "speed:shapes",
    "kinds": "kinds:run",
    "features": "features:run",
    "interfaces": "interfaces:run",
    "compiling": "interfaces:compiling",
}
ON_REQUEST = {
    "memory": "speed:memory",
    "scale": "speed:scale",
    "weka": "j48:speed",
    "spark": "spark:run",
}
REAL = {"real": "real:run", "j48": "j48:agreement", "accuracy": "accuracy:run"}
SUITES = SYNTHETIC | ON_REQUEST | REAL
SIZES = [1_000, 100_000, 1_000_000, 10_000_000]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES)
    parser.add_argument("--data", type=Path, help="real tables, laid out as references.py says")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep generated tables")
    given = parser.parse_args()
    suites = given.suites or [*SYNTHETIC, *(REAL if given.data else ())]
    if unknown := set(suites) - SUITES.keys():
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if not given.data and (real := REAL.keys() & set(suites)):
        parser.error(f"give --data for {', '.join(sorted(real))}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (given.keep or Path(temporary)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for suite in suites:
            module, function = SUITES[suite].split(":")
            run = getattr(import_module(f"benchmarks.{module}"), function)
            run(*([given.data] if suite in REAL else [sorted(given.rows), folder]))


if __name__ == "__main__":
    main()
