"""How long work tells its caller, or someone at a terminal, how far it has come."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, TypeAlias, cast

#: Called with what is being done, the steps finished and the steps in all.
Progress: TypeAlias = Callable[[str, int, int], None]
#: Called often during work, with a function that counts the steps finished.
Watch: TypeAlias = Callable[[Callable[[], int]], None]

# The seconds that work may take before it gets a bar that nobody asked for.
_PATIENCE = 2.0
_showing: ContextVar[Any] = ContextVar("showing", default=None)


def silent(task: str, done: int, total: int) -> None:
    """Report nothing."""


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback for a bar that vanishes when the work ends. Inner work adds a line."""
    console = _console()
    if console is None:
        yield silent
        return
    with ExitStack() as stack:
        bar = _showing.get()
        if bar is None:
            bar = stack.enter_context(_new_bar(console))
            stack.callback(_showing.reset, _showing.set(bar))
        row = bar.add_task("Starting", total=None)
        stack.callback(bar.remove_task, row)
        yield lambda task, done, total: bar.update(
            row, description=task, completed=done, total=total
        )


@contextmanager
def watched(task: str, total: int | None) -> Iterator[Watch]:
    """Yield a callback that opens a bar once the work has proved long, if anyone can see it.

    Without a ``total`` the bar only counts.
    """
    due, shown = time.monotonic() + _PATIENCE, list[Progress]()

    def watch(count: Callable[[], int]) -> None:
        nonlocal due
        now = time.monotonic()
        if now < due:
            return
        if not shown and _console() is None:
            due = float("inf")
            return
        if not shown:
            shown.append(stack.enter_context(progress_bar()))
        shown[0](task, count(), cast("int", total))
        # Counting may copy a large trace, and must stay a small share of the work.
        due = now + 20 * (time.monotonic() - now)

    with ExitStack() as stack:
        yield watch


def _console() -> Any:
    """Return standard error if it is a terminal or a notebook. Workers leave it to the parent."""
    from rich.console import Console

    console = Console(stderr=True)
    seen = find_spec("ipywidgets") if console.is_jupyter else console.is_terminal
    return console if seen and multiprocessing.parent_process() is None else None


def _new_bar(console: Any) -> Any:
    from rich import progress as rich

    return rich.Progress(
        rich.SpinnerColumn(),
        "{task.description}",
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
        console=console,
        transient=True,
    )
