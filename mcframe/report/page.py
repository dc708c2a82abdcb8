"""Self-contained HTML pages. Every template in ``templates`` extends ``base.html``."""

import functools
from typing import Any

import jinja2
from markupsafe import Markup

import mcframe
from mcframe.runtime.errors import printable_lines


def _spelt_out(value: Any) -> Any:
    return printable_lines(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("mcframe.report"),
        autoescape=True,
        finalize=_spelt_out,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(template: str, **context: Any) -> str:
    """Fill a template. All text is escaped, but for what `style.inline_svg` returns. ``title`` names the page."""
    return _environment().get_template(template).render(version=mcframe.__version__, **context)
