"""Self-contained HTML pages. Every template in ``templates`` extends ``base.html``."""

import functools
from typing import Any

import jinja2

import mcframe


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("mcframe.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(template: str, **context: Any) -> str:
    """Fill a template. All text is escaped, but for what `style.inline_svg` returns. ``title`` names the page."""
    return _environment().get_template(template).render(version=mcframe.__version__, **context)
