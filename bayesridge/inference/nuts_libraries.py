"""Running the NUTS of nutpie or of PyMC, so that Ctrl-C stops it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.progress import watched
from bayesridge.draws.base import Draws
from bayesridge.draws.containers import import_arviz
from bayesridge.draws.reader import read_draws
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel, compiled_for, with_data
from bayesridge.inference.translation import Run

# The seconds between two looks at a running sampler.
_GLANCE = 0.5


class Settings(NamedTuple):
    """The arguments that both libraries take, under these names."""

    draws: int
    tune: int
    chains: int
    target_accept: float

    @property
    def steps(self) -> int:
        return self.chains * (self.tune + self.draws)


class _Interrupted(BaseException):
    """Ctrl-C in a form that PyMC does not swallow."""


@contextmanager
def _interruptible() -> Iterator[None]:
    try:
        with backend.quiet():
            yield
    except _Interrupted:
        raise KeyboardInterrupt from None
    except Exception as error:
        # A sampler can fail while it handles Ctrl-C, which must not pass for a faulty model.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


def run_nutpie(model: PyMCModel, runs: Sequence[Run], settings: Settings) -> list[Draws]:
    """Return the draws of each run. The runs share one compilation, and the cores."""
    import_arviz()
    import nutpie

    with _interruptible(), compiled_for(model) as compiled, ExitStack() as unfinished:
        samplers = []
        for run in runs:
            # A blocking call would swallow Ctrl-C, and pad the unfinished chains with NaN. ArviZ
            # data can take longer to build than the draws.
            sampler = nutpie.sample(
                with_data(compiled, run.data),
                **settings._asdict(),
                seed=run.seed,
                progress_bar=False,
                blocking=False,
                return_raw_trace=True,
            )
            unfinished.callback(sampler.cancel)
            samplers.append(sampler)
        traces = [_wait_for(sampler, settings) for sampler in samplers]
        unfinished.pop_all()
    # Beside the variables, nutpie stores their unconstrained values.
    hidden = {value.name for value in getattr(model, "value_vars", ())}
    hidden -= set(getattr(model, "named_vars", ()))
    return [
        Draws(
            _arrays(draws, settings, hidden),
            sample_stats={k: v for k, v in _arrays(stats, settings, set()).items() if v.ndim == 2},
        )
        for draws, stats in traces
    ]


def _wait_for(sampler: Any, settings: Settings) -> tuple[Any, Any]:
    """Return an Arrow table of each chain's draws, and one of its statistics."""

    def steps_taken() -> int:
        _, stats = sampler.inspect().get_arrow_trace()
        return sum(chain.num_rows for chain in stats)

    with watched("Sampling", settings.steps) as watch:
        while True:
            with suppress(TimeoutError):
                draws, stats = sampler.wait(timeout=_GLANCE).get_arrow_trace()
                return draws, stats
            watch(steps_taken)


def _arrays(chains: Sequence[Any], settings: Settings, hidden: set[str]) -> dict[str, Array]:
    """Return the columns that hold numbers for every draw after tuning, as (chain, draw, ...)."""
    import pyarrow

    arrays = {}
    for name in chains[0].column_names:
        columns = [pyarrow.array(chain.column(name))[-settings.draws :] for chain in chains]
        if name in hidden or any(column.null_count for column in columns):
            continue
        flat = [column.flatten() if hasattr(column, "flatten") else column for column in columns]
        values = np.array([column.to_numpy(zero_copy_only=False) for column in flat])
        sizes = chains[0].column(name).field.metadata.get(b"shape", b"").decode().split(",")
        if values.dtype.kind in "biuf":
            arrays[name] = values.reshape(
                len(chains), settings.draws, *map(int, filter(None, sizes))
            )
    return arrays


def run_pymc(model: PyMCModel, seed: int, settings: Settings) -> Draws:
    """Return the draws of ``pm.sample``, which has steps for discrete parameters too."""
    options = settings._asdict()
    if not model.continuous_value_vars:
        del options["target_accept"]
    steps = count()

    def check_order(draw: Any, **_: Any) -> None:
        step = next(steps)
        # At Ctrl-C PyMC drops the rest of one chain, and goes on to the next.
        if divmod(step, settings.tune + settings.draws) != (draw.chain, draw.draw_idx):
            raise _Interrupted
        watch(lambda: step + 1)

    with _interruptible(), watched("Sampling", settings.steps) as watch:
        trace = backend.import_pymc().sample(
            **options,
            callback=check_order,
            random_seed=seed,
            model=model,
            nuts_sampler="pymc",
            cores=1,
            quiet=True,
            compute_convergence_checks=False,
            compile_kwargs=backend.compiler(),
        )
    # PyMC swallows Ctrl-C in its last chain, and returns the draws that it has so far.
    sizes = trace["posterior"].sizes
    if (sizes.get("chain"), sizes.get("draw")) != (settings.chains, settings.draws):
        raise KeyboardInterrupt
    return read_draws(trace)
