"""A Dask scheduler and workers, each a process of its own, that listen on 127.0.0.1 only."""

import json
import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s.")
        time.sleep(0.02)
    return found


class LoopbackCluster:
    """`prelude` is Python that a process runs first. Logs go to `folder`."""

    def __init__(self, folder, prelude=""):
        self._folder, self._prelude = Path(folder), prelude
        self._numbers = count()
        self._processes = []

    def __enter__(self):
        from distributed import Client

        contact = self._folder / "scheduler.json"
        try:
            self.scheduler = self._start(
                "scheduler", "scheduler", self._prelude, "--port=0", f"--scheduler-file={contact}"
            )
            wait_until(lambda: contact.exists() and contact.read_bytes().endswith(b"}"))
            self.address = json.loads(contact.read_bytes())["address"]
            self.client = Client(self.address, set_as_default=False)
        except BaseException:
            self._kill_all()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.client.close()
        finally:
            self._kill_all()

    def start_worker(self, prelude="", n_threads=1):
        """Returns at once. The process gets the worker's `name`."""
        name = f"worker-{next(self._numbers)}"
        flags = f"--name={name}", f"--nthreads={n_threads}", f"--local-directory={self._folder}"
        return self._start("worker", name, prelude, self.address, "--no-nanny", *flags)

    def address_of(self, worker):
        """None unless the worker has joined, and has not left."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        return next((key for key, info in workers.items() if info["name"] == worker.name), None)

    def wait_for(self, *workers):
        return [wait_until(lambda worker=worker: self.address_of(worker)) for worker in workers]

    def kill(self, worker):
        worker.kill()
        wait_until(lambda: not self.address_of(worker))

    def _start(self, role, name, prelude, *arguments):
        script = f"{prelude}\nfrom distributed.cli.dask_{role} import main\nmain()"
        with (self._folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-c", script, *arguments, *_LOOPBACK],
                stdout=log,
                stderr=log,
                cwd=ROOT,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )
        process.name = name
        self._processes.append(process)
        return process

    def _kill_all(self):
        for process in self._processes:
            process.kill()
            process.wait()
