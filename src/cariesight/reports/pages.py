"""Self-contained HTML pages, from the templates beside this module."""

import base64
import io
from functools import cache
from pathlib import Path

import jinja2
import PIL.Image

import cariesight
from cariesight.core.files import replacing


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cariesight.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = cariesight.__version__
    return environment


def write_page(path: Path, template_name: str, /, **context: object) -> None:
    """Stream a page into a file that appears whole, so `context` may hold long generators."""
    with (
        replacing(path) as draft,
        # A file name need not be valid Unicode.
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.writelines(_templates().get_template(template_name).generate(context))


def jpeg(picture: PIL.Image.Image) -> bytes:
    buffer = io.BytesIO()
    opaque = picture if picture.mode in ("L", "RGB") else picture.convert("RGB")
    opaque.save(buffer, "JPEG", quality=88)
    return buffer.getvalue()


def data_uri(picture: PIL.Image.Image | bytes) -> str:
    """A picture, or the bytes of a JPEG or PNG file, as the `src` of an `img`."""
    content = picture if isinstance(picture, bytes) else jpeg(picture)
    subtype = "png" if content.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{subtype};base64,{base64.b64encode(content).decode()}"
