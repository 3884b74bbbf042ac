"""The Celery app on a runner."""

import threading

from celery import Celery, signals

from ulpgate.service.broker import WORKER_OPTIONS, celery_settings
from ulpgate.service.protocol import RUN_JOB
from workers.runner.claiming import Claimer


def serve(runner: Claimer) -> None:
    app = Celery("workers", fixups=[])
    app.conf.update(celery_settings("runners"))

    @app.task(name=RUN_JOB, shared=False)  # type: ignore[untyped-decorator]
    def run_job(job_id: int) -> None:
        runner.work(int(job_id))

    signals.worker_shutting_down.connect(lambda **_: runner.stop(), weak=False)
    threading.Thread(target=runner.stay_present, daemon=True).start()
    app.Worker(queues=runner.queues, concurrency=runner.capacity, **WORKER_OPTIONS).start()
