"""How soon the command's help and the Rasa actions are ready, from the start of Python."""

import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

from betimes.scenarios.benchmarks.servers import BETIMES
from betimes.scenarios.benchmarks.speed import Figure, Trial

PROGRAMS = {"betimes --help": BETIMES, "importing the Rasa actions": "import betimes.agent.rasa.actions"}
TELL = (
    "import atexit, sys; atexit.register(lambda: print(sum(m.split('.')[0] == 'torch' for m in sys.modules)))"
)


def measure(trial: Trial) -> Iterator[Figure]:
    for what, program in PROGRAMS.items():
        seconds = []
        for _ in range(trial.size(7)):
            started = time.perf_counter()
            printed = subprocess.check_output([sys.executable, "-c", f"{TELL}; {program}", "--help"])
            seconds.append(time.perf_counter() - started)
        yield Figure(what, median(seconds), "s", most=0.5)
        yield Figure(f"{what}: modules of torch", int(printed.split()[-1]), "", most=0)
