"""Run tasks on a Dask cluster. They are published on the scheduler, so they outlive their client."""

from __future__ import annotations

import pickle
import queue
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from truegreen.errors import SetupError, UsageError
from truegreen.integrations.batch.work import Fate, Order, Outcome, perform

# One order running and one queued, so that no worker waits for the client.
_ORDERS_A_THREAD = 2
_CONNECT_SECONDS = 15
_PREFIX = "truegreen-"


@dataclass(frozen=True)
class Tls:
    ca_file: str
    cert: str
    key: str


class ClusterPool:
    shares_disk = False

    def __init__(self, address: str, tls: Tls | None) -> None:
        self._address = address
        self._client = _connect(address, tls)
        self._futures: dict[str, Any] = {}
        self._ended: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._checked: set[str] = set()
        with self._connected():
            self._published = set(self._client.list_datasets())

    def capacity(self) -> int:
        with self._connected():
            threads: dict[str, int] = self._client.nthreads()
            self._check_versions(threads.keys() - self._checked)
        return _ORDERS_A_THREAD * sum(threads.values())

    def submit(self, order: Order) -> None:
        name = _PREFIX + order.token
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As bytes, which Dask neither searches for futures nor hashes.
            future = self._client.submit(perform_once, pickle.dumps(order), key=name, pure=False)
            self._client.publish_dataset(future, name=name)
        self._watch(order.token, future)

    def recover(self, token: str) -> bool:
        if _PREFIX + token not in self._published:
            return False
        with self._connected():
            self._watch(token, self._client.get_dataset(_PREFIX + token))
        return True

    def collect(self, seconds: float) -> dict[str, Outcome]:
        from distributed import KilledWorker

        try:
            token = self._ended.get(timeout=seconds)
        except queue.Empty:
            return {}
        if token not in self._futures:
            return {}
        with self._connected():
            try:
                return {token: self._futures[token].result()}
            except KilledWorker:
                return {token: Outcome(Fate.LOST)}

    def forget(self, token: str) -> None:
        from distributed import Event

        with self._connected():
            self._client.unpublish_dataset(_PREFIX + token)
            self._futures.pop(token).release()
            Event(_PREFIX + token, self._client).clear()

    def close(self) -> dict[str, Outcome]:
        """Disconnect. Submitted tasks go on, and the next client collects them."""
        with suppress(OSError):
            self._client.close(_CONNECT_SECONDS)
        return {}

    def _watch(self, token: str, future: Any) -> None:
        self._futures[token] = future
        future.add_done_callback(lambda _: self._ended.put(token))

    def _check_versions(self, workers: set[str]) -> None:
        if not workers:
            return
        found = self._client.run(version, "truegreen", workers=list(workers), on_error="return")
        for worker, theirs in found.items():
            # A worker that is dying answers with an OSError.
            if theirs != version("truegreen") and not isinstance(theirs, OSError):
                has = f"truegreen {theirs}" if isinstance(theirs, str) else "no truegreen"
                fix = f"Install truegreen {version('truegreen')} on the scheduler and on every worker."
                raise SetupError(f"The worker {worker} has {has}.", fix)
        self._checked |= workers

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, RuntimeError) as error:
            raise SetupError(
                f"The scheduler at {self._address} failed: {error}",
                "Check that it runs and has truegreen installed. The same command then goes on from here.",
            ) from None


def perform_once(pickled: bytes) -> Outcome:
    """Do a task, unless it uses a model and Dask restarted it after a worker died: it would be paid twice."""
    from distributed import Event

    order: Order = pickle.loads(pickled)
    if order.task.uses_model:
        started = Event(_PREFIX + order.token)
        if started.is_set():
            return Outcome(Fate.LOST)
        started.set()
    return perform(order)


def _connect(address: str, tls: Tls | None) -> Any:
    try:
        from distributed import Client, Security
    except ImportError:
        raise SetupError("--scheduler needs Dask.", "Install truegreen with its `cluster` extra.") from None
    if tls and not address.startswith("tls://"):
        raise UsageError(f"{address} is not a TLS address.", "Start it with tls://.")
    try:
        files = (
            {"tls_ca_file": tls.ca_file, "tls_client_cert": tls.cert, "tls_client_key": tls.key}
            if tls
            else {}
        )
        security = Security(require_encryption=True, **files) if tls else None
        return Client(address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f"{error} ({error.__cause__})" if error.__cause__ else error
        fix = "Check the address, and for tls:// the --tls-ca-file, --tls-cert and --tls-key."
        raise SetupError(f"Cannot connect to the scheduler at {address}: {cause}", fix) from None
