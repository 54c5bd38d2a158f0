"""Running nutpie or PyMC's own NUTS on a PyMC model, quietly."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from bayesridge._arviz.containers import import_arviz
from bayesridge._base.arrays import Array
from bayesridge._base.progress import Watch, watched
from bayesridge.errors import ignoring
from bayesridge.mcmc.compilation import compiled_for

if TYPE_CHECKING:
    import pymc as pm

#: The values of a model's data containers, and a seed.
Run: TypeAlias = tuple[Mapping[str, Array], int]

# The seconds between two looks at a running sampler.
_GLANCE = 0.5
# Advice about installations that does not apply to how the libraries are used here.
_NOISE = (
    "PyTensor could not link to a BLAS",
    "Numba will use object mode",
    "Cannot cache compiled",
    r".*is faster on contiguous arrays",
)


class _Interrupted(BaseException):
    """Ctrl-C in a form that PyMC does not swallow."""


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the libraries' progress chatter and installation advice; keep other warnings."""
    loggers = [logging.getLogger(name) for name in ("pymc", "pytensor", "arviz")]
    levels = [logger.level for logger in loggers]
    with ignoring(Warning, message="|".join(_NOISE)):
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


def import_pymc() -> Any:
    import_arviz()
    with quiet():
        import pymc
    return pymc


def compiler() -> dict[str, str]:
    """Return the options for compiling.

    Without a C++ compiler PyTensor would silently fall back to Python, 250 times slower.
    """
    import pytensor

    return {} if pytensor.config.cxx else {"mode": "NUMBA"}


def sample(model: "pm.Model", data: Mapping[str, Array], settings: Any, seed: int) -> Any:
    """Return ArviZ data for ``model``, with its data containers set to ``data``.

    ``settings`` has the fields of `NUTS`: sampler, draws, tune, chains and target_accept.
    """
    steps = settings.chains * (settings.tune + settings.draws)
    with _interruptible(), watched("Sampling", steps) as watch:
        run = _nutpie if uses_nutpie(model, settings) else _pymc
        trace = run(model, data, _shared(settings), seed, watch)
    # PyMC swallows Ctrl-C in its last chain, and returns the draws that it has so far.
    sizes = trace["posterior"].sizes
    if (sizes.get("chain"), sizes.get("draw")) != (settings.chains, settings.draws):
        raise KeyboardInterrupt
    return trace


def sample_together(
    model: "pm.Model", runs: Sequence[Run], settings: Any
) -> list[tuple[dict[str, Array], Array]]:
    """Return each run's draws (chain, draw, ...) of the parameters, and which of them diverged.

    The runs share the cores. They skip ArviZ data, which can take longer to build than the draws.
    """
    import pyarrow

    def kept(chains: Any, name: str) -> Array:
        columns = [pyarrow.array(chain.column(name))[-settings.draws :] for chain in chains]
        shape = chains[0].column(name).field.metadata.get(b"shape", b"").decode().split(",")
        flat = [column.flatten() if hasattr(column, "flatten") else column for column in columns]
        sizes = len(chains), settings.draws, *map(int, filter(None, shape))
        return np.reshape([column.to_numpy(False) for column in flat], sizes)

    shared = _shared(settings) | {"return_raw_trace": True}
    with _interruptible(), ExitStack() as stack:
        samplers = [stack.enter_context(_started(model, data, shared, seed)) for data, seed in runs]
        traces = [sampler.wait().get_arrow_trace() for sampler in samplers]
    return [
        ({rv.name: kept(draws, rv.name) for rv in model.free_RVs}, kept(stats, "diverging"))
        for draws, stats in traces
    ]


def uses_nutpie(model: "pm.Model", settings: Any) -> bool:
    """Return whether nutpie will run. Only PyMC has steps for discrete parameters."""
    return settings.sampler == "nutpie" and not getattr(model, "discrete_value_vars", ())


def _shared(settings: Any) -> dict[str, Any]:
    return {key: getattr(settings, key) for key in ("draws", "tune", "chains", "target_accept")}


@contextmanager
def _interruptible() -> Iterator[None]:
    try:
        with quiet():
            yield
    except _Interrupted:
        raise KeyboardInterrupt from None
    except Exception as error:
        # A sampler can fail while it handles Ctrl-C, which must not pass for a faulty model.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


def _nutpie(
    model: "pm.Model", data: Mapping[str, Array], shared: dict[str, Any], seed: int, watch: Watch
) -> Any:
    def steps() -> int:
        # The public method builds ArviZ data, and leaves the tuning out.
        with suppress(AttributeError):
            return sum(chain.num_rows for chain in sampler._sampler.inspect().get_arrow_trace()[1])
        return 0

    with _started(model, data, shared, seed) as sampler:
        while True:
            with suppress(TimeoutError):
                return sampler.wait(timeout=_GLANCE)
            watch(steps)


@contextmanager
def _started(
    model: "pm.Model", data: Mapping[str, Array], shared: dict[str, Any], seed: int
) -> Iterator[Any]:
    import_arviz()
    import nutpie

    options = {"seed": seed, "save_warmup": False, "progress_bar": False}
    with compiled_for(model, data) as compiled:
        # A blocking call would swallow Ctrl-C, and pad the unfinished chains with NaN.
        sampler = nutpie.sample(compiled, **shared, **options, blocking=False)
        try:
            yield sampler
        except BaseException:
            sampler.cancel()
            raise


def _pymc(
    model: "pm.Model", data: Mapping[str, Array], shared: dict[str, Any], seed: int, watch: Watch
) -> Any:
    pm = import_pymc()
    if not model.continuous_value_vars:
        del shared["target_accept"]
    pm.set_data(dict(data), model=model)
    steps, length = count(), shared["tune"] + shared["draws"]

    def in_order(draw: Any, **_: Any) -> None:
        # At Ctrl-C PyMC drops the rest of one chain, and goes on to the next.
        if divmod(step := next(steps), length) != (draw.chain, draw.draw_idx):
            raise _Interrupted
        watch(lambda: step + 1)

    return pm.sample(
        callback=in_order,
        **shared,
        random_seed=seed,
        model=model,
        nuts_sampler="pymc",
        cores=1,
        quiet=True,
        compute_convergence_checks=False,
        compile_kwargs=compiler(),
    )
