"""This checkout beside an earlier commit, job by job, to find what a change has made slower.

python -m benchmarks.baseline [WORD ...] [--commit COMMIT]

With words, only the jobs that have one of them in their names are run.
"""

import argparse
import contextlib
import math
import os
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.jobs import JOBS
from benchmarks.measure import print_head, print_row

ROOT = Path(__file__).parents[1]
RELEASE = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["mcframe"]["last-release"]
#: The two versions take so many turns at a job, so that a slow spell of the machine falls on both.
TURNS = 5
#: A job whose turns have taken this many seconds ends early, though never after the first, which may compile.
PATIENCE = 15


def checkout(commit: str) -> Path:
    """The source at a commit. It is kept, and its compiled code with it."""
    folder = ROOT / "benchmarks" / "downloads" / f"mcframe-{commit}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", commit, "mcframe", "plugins"], cwd=ROOT)
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def environment_of(source: Path) -> dict[str, str]:
    """The environment of a process that imports mcframe from this folder."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [source, source / "plugins", ROOT]))}


@contextlib.contextmanager
def _timer(source: Path) -> Iterator[Callable[[str], float]]:
    """A function that times a job, in a process that imports mcframe from this folder."""
    command, pipe = [sys.executable, "-P", "-m", "benchmarks.jobs"], subprocess.PIPE
    with subprocess.Popen(command, env=environment_of(source), stdin=pipe, stdout=pipe, text=True) as process:

        def seconds(job: str) -> float:
            assert process.stdin
            assert process.stdout
            print(job, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield seconds


def main(words: Sequence[str] = (), commit: str = RELEASE) -> None:
    """Print one row per job. The noise is the gap between a version's two best turns, for the noisier version."""
    print_head("job", f"{commit} ms", "now ms", "faster", "noise")
    with _timer(checkout(commit)) as earlier, _timer(ROOT) as present:
        for job in (job for job in JOBS if not words or any(word in job for word in words)):
            before, now = [earlier(job)], [present(job)]
            if math.isnan(now[0]):
                continue
            while len(now) < 2 or (len(now) < TURNS and sum(before) + sum(now) < PATIENCE):
                before.append(earlier(job))
                now.append(present(job))
            noise = max(sorted(times)[1] / min(times) - 1 for times in (before, now))
            times = (f"{1e3 * min(own):,.{2 if min(own) < 0.1 else 0}f}" for own in (before, now))
            print_row(job, *times, f"{min(before) / min(now):.2f}×", f"{noise:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--commit", default=RELEASE)
    main(**vars(parser.parse_args()))
