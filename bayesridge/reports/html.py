"""Documents as one web page that needs no network."""

import base64
import io
import platform
from collections.abc import Sequence
from importlib import metadata

from bayesridge._base.files import PathLike, atomic_path
from bayesridge._base.text import NO_MATHS, printable
from bayesridge.reports.document import Document, Picture

_PACKAGES = ("bayesridge", "numpy", "scipy", "pymc", "nutpie", "arviz")


def fragment(document: Document, notices: Sequence[str], *, with_figures: bool = False) -> str:
    """Return a document's words and tables for a notebook, and its figures if they are wanted."""
    images = _images(document) if with_figures else []
    body = _render("body.html", document=document, images=images, notices=notices)
    body = body.replace("<h2>", "<h4>").replace("</h2>", "</h4>")
    return f'<div class="{NO_MATHS}">{body}</div>'


def _render(template: str, **values: object) -> str:
    from jinja2 import Environment, PackageLoader

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        finalize=lambda value: printable(str(value)),
    )
    return environment.get_template(template).render(**values)


def write_page(
    document: Document, path: PathLike, seed: int | str | None, notices: Sequence[str]
) -> None:
    """Write the page. A seed of None says that nothing is random, and "" that it is not known."""
    versions = [f"{name} {metadata.version(name)}" for name in _PACKAGES]
    page = _render(
        "page.html",
        document=document,
        images=_images(document),
        notices=notices,
        seed=seed,
        versions=", ".join([*versions, f"Python {platform.python_version()}"]),
    )
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _images(document: Document) -> list[tuple[str, str]]:
    return [(picture.caption, _encode(picture)) for picture in document.pictures]


def _encode(picture: Picture) -> str:
    buffer = io.BytesIO()
    picture.draw().savefig(buffer, format="png", dpi=100)
    return base64.b64encode(buffer.getvalue()).decode()
