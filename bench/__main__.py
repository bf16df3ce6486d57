"""Measure Foldline on real servers that this starts on loopback. Exits 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench import footprint, long_term, serving, sizes, working
from bench.rig import Rig
from tests.stack import Servers

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        sizes.size,
        sizes.proxy,
        serving.throughput,
        serving.latency,
        serving.history,
        long_term.users,
        long_term.knowledge,
        working.local,
        working.step,
        working.models,
        footprint.footprint,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--seconds", type=float, default=2, help="of one round of load")
    parser.add_argument("--rounds", type=int, default=5, help="of load, each beside one of the floor")
    parser.add_argument("--turns", type=Path, help='JSON Lines of {"messages": […]} to post in place of made-up turns')
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()!r}")

    missed = False
    with tempfile.TemporaryDirectory() as folder, Servers(Path(folder), fsync=True) as servers:
        rig = Rig(servers, options.seconds, options.rounds, options.turns)
        for name in options.names or BENCHMARKS:
            for figure in BENCHMARKS[name](rig):
                target = f"≥ {figure.least:g}" if figure.least else ""
                target += f"≤ {figure.most:g}" if figure.most else ""
                verdict = "" if figure.met else "MISSED "
                print(f"{figure.name:52}{figure.value:9.2f}  {target:8}{verdict}{figure.detail}", flush=True)
                missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
