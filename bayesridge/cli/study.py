"""The command ``bayesridge study``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bayesridge as br
from bayesridge._base import checks
from bayesridge._base.files import check_distinct, check_writable, followed
from bayesridge._base.progress import progress_bar
from bayesridge.cli import options
from bayesridge.cli.console import notice, publish
from bayesridge.cli.outputs import Force, check_kinds
from bayesridge.errors import InputError

_FORMATS = ("png", "pdf", "svg")


def study(
    spec: Annotated[Path, Argument(metavar="SPEC.toml", help="What to simulate and measure.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="For results. The same one resumes.")],
    jobs: Annotated[int, Option(metavar="N", help="Worker processes; -1 for every core.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    memory_mb: Annotated[float, Option(help="Working memory for each chunk.")] = 64,
    figures: Annotated[str, Option(metavar="FORMAT", help="png, pdf or svg.")] = "png",
    report: options.Report = None,
    as_json: options.Json = False,
    force: Force = False,
) -> None:
    """Score learners on repeated data sets from known truths, or on splits of a table."""
    from bayesridge.plots.style import save_figure
    from bayesridge.reports.study import study_document
    from bayesridge.study.spec import read_with_sources
    from bayesridge.study.store import replicates_in

    checks.choice("--figures", figures, _FORMATS)
    arguments, sources = read_with_sources(spec)
    _check_files(out, arguments, figures, report, sources)
    check_kinds({"a report": report}, force)
    arguments.update(jobs=jobs, scheduler=scheduler, memory_mb=memory_mb)
    with progress_bar() as progress:
        results = br.run_study(**arguments, out=out, progress=progress)
    document = study_document(results, f"Study {spec.name}")
    values = {
        "replicates": results.sizes["replicate"],
        "seed": int(results.attrs["seed"]),
        "summary": br.study_summary(results).to_dict("records"),
        "notes": results.attrs["notes"].splitlines(),
    }
    publish(document, values, as_json, report)
    if replicates_in(out) > results.sizes["replicate"]:
        return
    for picture in document.pictures:
        figure = picture.draw()
        for path in _figure_files(out, picture.caption, figures):
            save_figure(figure, path)
    notice(f"Wrote results.nc, summary.csv and a figure for each metric to {out}")


def _figure_files(out: Path, name: str, suffix: str) -> list[Path]:
    """Return the file that was asked for, and those of an earlier run, which must not go stale."""
    files = {kind: out / f"{name}.{kind}" for kind in _FORMATS}
    return [path for kind, path in files.items() if kind == suffix or path.is_file()]


def _check_files(
    out: Path, arguments: dict[str, Any], suffix: str, report: Path | None, sources: list[Path]
) -> None:
    """Check before any work that nothing to be written replaces an input or the study's files."""
    from bayesridge.reports.study import MAP
    from bayesridge.study.metrics import BOUND, METRICS
    from bayesridge.study.store import CHUNKS, LOCK, MANIFEST, RESULTS, SUMMARY
    from bayesridge.study.sweeps import swept_in

    metrics = arguments["metrics"]
    asked = metrics if isinstance(metrics, list) else [metrics]
    against = ["", *(f"_{setting}" for setting in swept_in(arguments["learners"]))]
    names = [name + x for name in (*METRICS, BOUND) if name in asked for x in against]
    names += [name + MAP for name in names]
    figures = [path for name in names for path in _figure_files(out, name, suffix)]
    kept = [out, out / MANIFEST, out / LOCK, out / CHUNKS, *(out / CHUNKS).glob("*.npz")]
    check_distinct([out / RESULTS, out / SUMMARY, *figures, report], [*sources, *kept])
    if report is not None and followed(report).parent == followed(out / CHUNKS):
        raise InputError(f"Cannot write {report}: that folder is for chunks. Use another name.")
    for path in filter(None, [*figures, report]):
        # A file inside the study's folder has nowhere to go until that exists.
        if out.is_dir() or followed(path).parent != followed(out):
            check_writable(path)
