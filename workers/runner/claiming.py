"""Claims jobs from the dashboard and keeps their leases while they run."""

import contextlib
import logging
import queue
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ulpgate import paths
from ulpgate.errors import UlpgateError
from ulpgate.messages.base import digest
from ulpgate.planning.git import GitError
from ulpgate.service.protocol import Diagnosis, Heartbeat, Hello, JobEnding, Lease, ResultChunk
from workers.host import cache, fingerprint, harness, process
from workers.host.gpus import gpus
from workers.host.process import CancelledError
from workers.host.sandbox.rules import Sandbox
from workers.job.execution import Execution
from workers.runner import mirrors
from workers.runner.live_log import LiveLog
from workers.runner.site import Site, SiteRefusedError, SiteUnreachableError

log = logging.getLogger(__name__)

HELLO_SECONDS = 15
BEAT_SECONDS = 2


class Claimer:
    def __init__(self, site: Site, queues: Sequence[str], devices: Sequence[int]) -> None:
        self.site = site
        self.queues = tuple(queues)
        self.stopping = threading.Event()
        self._running: set[ClaimedJob] = set()
        self._idle = queue.SimpleQueue[int | None]()
        for device in devices or (None,):
            self._idle.put(device)
        self.capacity = self._idle.qsize()

    def hello(self, device: int | None = None) -> Hello:
        hardware = fingerprint.hardware(device)
        is_confined = bool(Sandbox.current)
        # A test may fail only in the sandbox, so base's results from outside it are not reused.
        version = digest([harness.version(), "sandbox"]) if is_confined else harness.version()
        return Hello(queues=self.queues, hardware=hardware, harness=version, sandbox=is_confined)

    def stay_present(self) -> None:
        while True:
            try:
                self.site.send("runners/hello", self.hello(), timeout=10)
                pause = HELLO_SECONDS
            except UlpgateError as error:
                log.warning("%s", error)
                pause = 2 if isinstance(error, SiteUnreachableError) else HELLO_SECONDS
            if self.stopping.wait(pause):
                return

    def work(self, job_id: int) -> None:
        """Claim and run jobs until none is queued. The site picks the most urgent each time."""
        device = self._idle.get()
        try:
            hello, claim = self.hello(device), f"jobs/{job_id}/claim"
            while not self.stopping.is_set():
                if not (answer := self.site.send_with_retries(claim, hello, self.stopping)):
                    return
                self._running.add(
                    job := ClaimedJob(self.site, Lease.model_validate_json(answer), device)
                )
                if self.stopping.is_set():
                    job.cancelled.set()
                job.run()
                self._running.remove(job)
        except SiteRefusedError as error:
            log.error("%s", error)
        except CancelledError:
            pass
        finally:
            self._idle.put(device)

    def stop(self) -> None:
        self.stopping.set()
        for job in list(self._running):
            job.cancelled.set()


class ClaimedJob:
    def __init__(self, site: Site, lease: Lease, device: int | None) -> None:
        self.site = replace(site, token=lease.token)
        self.lease = lease
        self.device = device
        self.path = f"jobs/{lease.job}"
        self.activity = "fetching the repository"
        self.log = LiveLog()
        self.cancelled = threading.Event()

    def run(self) -> None:
        spec = self.lease.spec
        log.info("job %d: %s %s at %s", self.lease.job, spec.purpose, spec.suite, spec.head.sha[:7])
        process.cancellation.set(self.cancelled)
        process.on_output.set(self.log.write)
        try:
            with self._lease_kept():
                ending = self._attempt()
            if not self.cancelled.is_set():
                self._beat()  # It carries the end of the log.
            self.site.send_with_retries(f"{self.path}/end", ending, self.cancelled)
        except (SiteRefusedError, CancelledError):
            log.info("job %d is no longer ours", self.lease.job)
        finally:
            self.cancelled.set()

    def _attempt(self) -> JobEnding:
        spec = self.lease.spec
        is_test = spec.purpose == "test"
        route = f"{self.path}/{'results' if is_test else 'diagnoses'}"
        unsent: list[ResultChunk | Diagnosis] = []
        try:
            with self._device_lock(), cache.in_use():
                execution = Execution(spec, mirrors.for_job(spec), self._announce, self.device)
                for message in execution.test() if is_test else execution.locate():
                    # A site that shares a full disk can store nothing until the job has freed it.
                    if unsent or cache.is_disk_short():
                        unsent.append(message)
                    else:
                        self.site.send_with_retries(route, message, self.cancelled)
            for message in unsent:
                self.site.send_with_retries(route, message, self.cancelled)
        except CancelledError:
            return JobEnding(how="released")
        except GitError as error:
            return JobEnding(how="failed", error=mirrors.explain(error))
        except UlpgateError as error:
            return JobEnding(how="failed", error=str(error))
        except Exception as error:
            log.exception("job %d failed", self.lease.job)
            return JobEnding(how="failed", error=f"{type(error).__name__}: {error}")
        return JobEnding(how="done")

    def _announce(self, activity: str) -> None:
        if activity != self.activity:
            self.log.write(f"» {activity}\n")
        self.activity = activity

    @contextlib.contextmanager
    def _lease_kept(self) -> Iterator[None]:
        """Send heartbeats meanwhile. None is left to arrive after the job's end, and be refused."""
        done = threading.Event()

        def keep() -> None:
            pause = min(BEAT_SECONDS, self.lease.seconds / 3)
            while not (done.wait(pause) or self.cancelled.is_set()):
                self._beat()

        keeper = threading.Thread(target=keep, daemon=True)
        keeper.start()
        try:
            yield
        finally:
            done.set()
            keeper.join()

    def _beat(self) -> None:
        def send(text: str, number: int) -> None:
            beat = Heartbeat(activity=self.activity, log=text, log_number=number)
            self.site.send(f"{self.path}/heartbeat", beat, 10)

        try:
            self.log.flush(send)
        except SiteUnreachableError as error:
            log.warning("%s", error)
        except SiteRefusedError:
            self.cancelled.set()

    @contextlib.contextmanager
    def _device_lock(self) -> Iterator[None]:
        """One job on a GPU at a time, whichever worker process of this machine runs it."""
        target = self.lease.spec.target
        is_plain_cpu = (target.runtime, target.provider) == ("onnxruntime", "cpu")
        if self.device is None and (is_plain_cpu or not gpus()):
            yield
            return
        paths.cache().mkdir(parents=True, exist_ok=True)
        lock = paths.cache() / f"device-{self.device or 0}.lock"
        with process.locked(lock, lambda: self._announce("waiting for the GPU")):
            yield
