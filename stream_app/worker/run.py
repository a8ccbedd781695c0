"""Starting, wiring and stopping a worker."""

import asyncio
import fcntl
import logging
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from stream_app.contract.errors import UserError
from stream_app.contract.propensity import HOUR_MS
from stream_app.contract.worker import Worker
from stream_app.judging.admit import AdmitAgent
from stream_app.judging.judge import JudgeAgent
from stream_app.judging.model_runner import JudgeFunction, ModelRunner
from stream_app.kafka.faust.fatal import die
from stream_app.kafka.housekeeping import check_layout, keep_house, watch
from stream_app.kafka.settings import KafkaSettings, WorkerSettings
from stream_app.kafka.topics import prepare_topics
from stream_app.ledger.count import CountAgent
from stream_app.worker.pipeline import Pipeline
from stream_app.worker.service import Service

log = logging.getLogger(__name__)

_STOP_SECONDS = 20


async def run_worker(
    kafka: KafkaSettings,
    settings: WorkerSettings,
    judge_function: JudgeFunction,
    url: str,
    serve: Callable[[Worker], AbstractAsyncContextManager[Any]],
) -> None:
    """Returns after SIGTERM or SIGINT, with its work committed. A failure ends the process."""
    with _claimed(settings.data_dir):
        layout = await prepare_topics(kafka, settings)
        # A copy of the tables means nothing beside other changelogs than its own.
        tables_dir = settings.data_dir / f"{kafka.prefix}-{layout.cluster_id}"
        if layout.created.intersection(kafka.changelogs) and tables_dir.exists():
            shutil.rmtree(tables_dir)
        pipeline = Pipeline(kafka, layout, settings.standbys, tables_dir, url)
        model = ModelRunner(judge_function)
        judge = JudgeAgent(pipeline, model, round(settings.context_hours * HOUR_MS))
        app = pipeline.app
        app.batch_agent("admit", kafka.chat, AdmitAgent(pipeline))
        app.batch_agent("judge", kafka.admitted, judge)
        app.batch_agent("count", kafka.verdicts, CountAgent(pipeline))
        app.on_recovered(lambda: _recovered(pipeline))
        stopping = asyncio.Event()
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)
        async with serve(Service(pipeline, judge, model, settings)):
            log.info("Serving at %s, reading %s", url, kafka.chat)
            await _run(pipeline, settings, stopping)
        log.info("Stopped")


def _recovered(pipeline: Pipeline) -> None:
    check_layout(pipeline)
    # Another worker may have extended a match since its lines were cached.
    for shard in pipeline.contexts.copies.values():
        shard.trim_cache(0)
    log.info("Ready, with partitions %s", sorted(pipeline.players.shards))


async def _run(pipeline: Pipeline, settings: WorkerSettings, stopping: asyncio.Event) -> None:
    try:
        async with asyncio.TaskGroup() as group:
            starting = group.create_task(pipeline.app.start())
            chores = [
                group.create_task(watch(pipeline, settings.stall_timeout)),
                group.create_task(keep_house(pipeline)),
            ]
            await stopping.wait()
            for chore in chores:
                chore.cancel()
            async with asyncio.timeout(_STOP_SECONDS):
                # Faust cannot stop a service that is still starting.
                await pipeline.app.tables.wait_until_tables_registered()
                await pipeline.app.stop()
            starting.cancel()
    except* TimeoutError:
        die(UserError(f"it did not finish its work within {_STOP_SECONDS} s of being stopped"))
    except* Exception as errors:
        die(errors.exceptions[0])


@contextmanager
def _claimed(data_dir: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            # The tables hold chat.
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = stack.enter_context((data_dir / "worker.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another worker uses {data_dir}. Give each a --data-dir.") from None
        except OSError as error:
            raise UserError(f"Cannot use --data-dir {data_dir}: {error.strerror}.") from None
        yield
