"""Run a command against the stand-in, and take its time, memory and calls."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.store import take_counts


@dataclass(frozen=True, kw_only=True, slots=True)
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float  # of its largest process
    by_service: Counter[str]  # the calls, throttled ones included
    throttled: int
    stdout: str
    stderr: str

    @property
    def calls(self) -> int:
        return self.by_service["ssm"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Bench:
    url: str
    folder: Path
    repeats: int

    def run(self, command: Sequence[object], cwd: Path, stdin: str = "") -> Measured:
        take_counts(self.url)
        with (
            tempfile.TemporaryFile("w+") as given,
            tempfile.TemporaryFile("w+") as out,
            tempfile.TemporaryFile("w+") as err,
        ):
            given.write(stdin)
            given.seek(0)
            start = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)), cwd=cwd, env=self._environment(), stdin=given, stdout=out, stderr=err
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            if process.returncode:
                raise SystemExit(f"{command[0]} failed:\n{err.read() or out.read()}")
            counts = take_counts(self.url)
            return Measured(
                seconds=seconds,
                cpu_seconds=usage.ru_utime + usage.ru_stime,
                megabytes=usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
                throttled=counts.pop("throttled", 0),
                by_service=counts,
                stdout=out.read(),
                stderr=err.read(),
            )

    def in_turn(self, *jobs: Callable[[], Measured], repeats: int | None = None) -> list[Measured]:
        """Each job's run of median time. They take turns, so that a change in the machine's load meets them all."""
        rounds = [[job() for job in jobs] for _ in range(repeats or self.repeats)]
        return [sorted(runs, key=lambda run: run.seconds)[len(runs) // 2] for runs in zip(*rounds, strict=True)]

    def _environment(self) -> dict[str, str]:
        """Nothing of the shell's AWS settings, so that no run can reach a real account."""
        dropped = ("AWS_", "PARAMBRIDGE_", "TF_", "PYTHONUNBUFFERED")
        return {name: value for name, value in os.environ.items() if not name.startswith(dropped)} | {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "CHECKPOINT_DISABLE": "1",
            "NO_PROXY": "127.0.0.1",
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        }
