"""A MkDocs hook that turns formulas into MathML, so that the site needs no script or network."""

import html
import re

from latex2mathml.converter import convert


def on_page_content(page_html, **_):
    return re.sub(
        r'<span class="arithmatex">\\\((.*?)\\\)</span>',
        lambda found: convert(html.unescape(found[1])),
        page_html,
        flags=re.DOTALL,
    )
