"""Where chunks run: in this process, in joblib's workers, or on a Dask cluster."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import cloudpickle

from bayesridge import __version__
from bayesridge._base import checks
from bayesridge.errors import InputError, ignoring, missing_extra, warn

Result = TypeVar("Result")

_RESUME = "Run the same command again. A study with the same folder resumes."
# A window of pending work keeps a cluster busy without flooding its scheduler.
_WINDOW = 2000
_POLL_SECONDS = 1.0


def check_engine(jobs: int, scheduler: str | None) -> None:
    if checks.count("jobs", jobs, least=-1) == 0 or (jobs != 1 and scheduler is not None):
        raise InputError("Pass either jobs (at least 1, or -1 for every core) or scheduler.")


def run_chunks(
    function: Callable[..., Result],
    calls: Sequence[tuple[Any, ...]],
    jobs: int,
    scheduler: str | None,
) -> Generator[Result, None, None]:
    """Yield ``function`` of each tuple of arguments, in the order in which they finish."""
    if not calls:
        return
    if scheduler is not None:
        yield from _on_dask(function, calls, scheduler)
    elif jobs == 1:
        yield from (function(*call) for call in calls)
    else:
        yield from _on_joblib(function, calls, jobs)


def _on_joblib(
    function: Callable[..., Result], calls: Sequence[tuple[Any, ...]], jobs: int
) -> Iterator[Result]:
    from joblib import Parallel, delayed

    tied = {"initializer": _end_with, "initargs": (os.getpid(),)}
    parallel = Parallel(n_jobs=jobs, return_as="generator_unordered", batch_size=1, **tied)
    # joblib's own pickler fails on a PyMC model, which a user's function may refer to.
    results = parallel(delayed(_unpack)(cloudpickle.dumps((function, call))) for call in calls)
    try:
        # "yield from" would close the results, at which joblib warns of unused work.
        for result in results:  # noqa: UP028
            yield result
    except GeneratorExit:
        with ignoring(Warning):
            results.close()
        raise
    except BrokenExecutor:
        raise InputError(f"A worker died, perhaps for lack of memory. {_RESUME}") from None


def _unpack(call: bytes) -> Any:
    function, arguments = pickle.loads(call)
    return function(*arguments)


def _end_with(parent: int) -> None:
    """Make this worker end when its parent does, since a killed parent cannot stop it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    # Only POSIX gives an orphan a new parent.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _on_dask(
    function: Callable[..., Result], calls: Sequence[tuple[Any, ...]], address: str
) -> Iterator[Result]:
    try:
        from distributed import Client, KilledWorker
        from distributed.protocol.pickle import dumps
    except ImportError:
        raise missing_extra("A Dask cluster", "dask") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with 'dask scheduler'."
        ) from None
    finished: SimpleQueue[Any] = SimpleQueue()
    waiting, running = iter(calls), set[Any]()
    checked = partial(_unpack_on_release, __version__)
    with client:
        try:
            for _ in calls:
                for call in islice(waiting, _WINDOW - len(running)):
                    future = client.submit(checked, dumps((function, call)), pure=False)
                    future.add_done_callback(finished.put)
                    running.add(future)
                future = _next_finished(finished, client, address)
                running.remove(future)
                yield future.result()
        except (KilledWorker, CancelledError, OSError) as error:
            raise InputError(f"The cluster lost work: {error} {_RESUME}") from None


def _next_finished(finished: SimpleQueue[Any], client: Any, address: str) -> Any:
    """Wait for a future, and say so whenever the cluster is left with nobody to compute it."""
    staffed = True
    while True:
        try:
            return finished.get(timeout=_POLL_SECONDS)
        except Empty:
            was_staffed, staffed = staffed, bool(client.nthreads())
        if was_staffed and not staffed:
            warn(
                "The cluster has no workers: none has joined, or all have died. The work waits "
                f"for 'dask worker {address}'."
            )


def _unpack_on_release(wanted: str, call: bytes) -> Any:
    """Run a pickled call, unless this worker has another release than the one that sent it."""
    if __version__ != wanted:
        raise InputError(
            f"A Dask worker has another release of bayesridge ({__version__}) than this process "
            f"({wanted}). Install the same one everywhere, and restart the workers."
        )
    return _unpack(call)
