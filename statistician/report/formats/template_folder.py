"""The Jinja settings that every template is read with."""

from typing import Any

import jinja2

from statistician.report import style


def template_folder(name: str, **options: Any) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("statistician", f"templates/{name}"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    templates.globals.update(style=style)
    return templates
