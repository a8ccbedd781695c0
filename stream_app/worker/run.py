"""Starting, wiring and stopping a worker's roles."""

import asyncio
import fcntl
import logging
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import uvloop

from stream_app.contract.errors import UserError
from stream_app.contract.roles import RoleName
from stream_app.garbage import collect_rarely
from stream_app.judging.admit import Records
from stream_app.judging.role import JudgingRole
from stream_app.kafka.faust.client import repair_client
from stream_app.kafka.faust.fatal import die
from stream_app.kafka.migration import drop_old_copies
from stream_app.kafka.role import Role
from stream_app.kafka.settings import Deployment, KafkaSettings, WorkerSettings
from stream_app.kafka.topics import prepare_topics
from stream_app.ledger.role import LedgerRole
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.moderation.policies import PolicyText, read_policy
from stream_app.web.roles import Roles
from stream_app.web.server import serving
from stream_app.web.settings import WebSettings
from stream_app.worker.logs import start_logging
from stream_app.worker.peers import Peers
from stream_app.worker.policies import Policies
from stream_app.worker.sibling import Sibling

log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
# Longer than a killed worker keeps its partitions.
_HEAD_START_SECONDS = 8


def run_worker(
    roles: Sequence[RoleName],
    kafka: KafkaSettings,
    settings: WorkerSettings,
    web: WebSettings,
    model: ModeratorSettings,
    records: Records,
) -> None:
    """Returns after SIGTERM or SIGINT, with its work committed. A failure ends the process.

    With both roles, this process judges and passes the ledger's requests on to a second one.
    """
    start_logging()
    repair_client()
    policy = read_policy(model.policy)
    with _claimed(settings.data_dir, roles):
        sibling, beside = _fork_ledger(web, policy) if len(roles) > 1 else (None, {})
        moderator = load_moderator(model) if "judging" in roles else None

        async def run() -> None:
            topics = await prepare_topics(kafka, settings, roles)
            deployment = Deployment(kafka, settings, topics, web.url)
            drop_old_copies(settings.data_dir, kafka)
            policies = Policies(
                kafka, policy, moderator.policy.model_threshold if moderator else None
            )
            await policies.start()
            role: JudgingRole | LedgerRole
            if moderator:
                role = JudgingRole(deployment, replace(moderator, policy=policies.policy), records)
            else:
                role = LedgerRole(deployment, policies.policy)
            stopping, peers = _stop_signal(), Peers(kafka)
            async with peers, serving(Roles({role.name: role}, beside, peers.find, policies), web):
                log.info("Serving at %s, as %s", web.url, " and ".join(roles))
                running = [_run(role, policies, stopping)]
                if sibling:
                    running += [sibling.follow(stopping), _start_after(role, sibling, stopping)]
                await asyncio.gather(*running)
            log.info("Stopped")

        collect_rarely()
        uvloop.run(run())


async def _run(role: JudgingRole | LedgerRole, policies: Policies, stopping: asyncio.Event) -> None:
    async def follow() -> None:
        try:
            await policies.follow(role.use)
        except Exception as error:
            die(error)

    following = asyncio.create_task(follow())
    await role.run(stopping)
    following.cancel()
    await asyncio.wait([following])


async def _start_after(
    judging: Role[Any], ledger: Sibling[Deployment], stopping: asyncio.Event
) -> None:
    """Two recoveries would share the cores and the broker, and players wait for only one."""
    deadline = monotonic() + _HEAD_START_SECONDS
    while not (judging.consumer.flowing or stopping.is_set() or monotonic() > deadline):
        await asyncio.sleep(0.02)
    if not stopping.is_set():
        ledger.start(judging.deployment)


def _fork_ledger(
    web: WebSettings, policy: PolicyText
) -> tuple[Sibling[Deployment], dict[RoleName, str]]:
    """The ledger's process, and where it listens."""

    async def run(deployment: Deployment) -> None:
        policies = Policies(deployment.kafka, policy, None)
        await policies.start()
        role, stopping = LedgerRole(deployment, policies.policy), _stop_signal()
        async with serving(Roles({role.name: role}), web, listener):
            await _run(role, policies, stopping)

    def main(deployment: Deployment) -> None:
        collect_rarely()
        uvloop.run(run(deployment))

    with socket.create_server((_LOOPBACK, 0)) as listener:
        url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        return Sibling("ledger", main), {"ledger": url}


def _stop_signal() -> asyncio.Event:
    stopping = asyncio.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stopping.set)
    return stopping


@contextmanager
def _claimed(data_dir: Path, roles: Sequence[RoleName]) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            # The tables hold chat.
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            for role in roles:
                lock = stack.enter_context((data_dir / f"{role}.lock").open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another worker uses {data_dir}. Give each a --data-dir.") from None
        except OSError as error:
            raise UserError(f"Cannot use --data-dir {data_dir}: {error.strerror}.") from None
        yield
