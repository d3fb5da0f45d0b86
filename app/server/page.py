"""The OpenAPI description as one page, with no script and nothing to load."""

import json
from collections.abc import Iterator
from html import escape
from typing import Any

POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_STYLE = """
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem; border-top: 1px solid #8884 }
pre { background: #8882; padding: .8rem; border-radius: 6px; white-space: pre-wrap; overflow-wrap: anywhere }
h3 { margin-top: 2rem; font-family: ui-monospace, monospace }
"""

Schema = dict[str, Any]


def page(spec: Schema) -> str:
    title = escape(spec["info"]["title"])
    routes = [line for path, own in spec["paths"].items() for how in own for line in _route(how, path, own[how])]
    objects = [line for name, schema in spec["components"]["schemas"].items() for line in _object(name, schema)]
    return "\n".join(
        (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
            f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><h1>{title}</h1>',
            f'<p>{escape(spec["info"]["description"])} For tools: <a href="openapi.json">openapi.json</a>.</p>',
            "<h2>Routes</h2>",
            *routes,
            "<h2>Objects</h2>",
            *objects,
        )
    )


def _route(method: str, path: str, route: Schema) -> Iterator[str]:
    yield f"<h3>{method.upper()} {escape(path)}</h3><p>{escape(route.get('description', ''))}</p>"
    if body := route.get("requestBody", {}).get("content", {}).get("application/json"):
        yield f"<p>Body: {_type(body['schema'])}</p><pre>{escape(json.dumps(body['example']), quote=False)}</pre>"


def _object(name: str, schema: Schema) -> Iterator[str]:
    yield f'<h3 id="{escape(name)}">{escape(name)}</h3><p>{escape(schema.get("description", ""))}</p>'
    if "properties" not in schema:
        return
    yield "<table><tr><th>Field<th>Type<th>Default<th>Meaning"
    for field, own in schema["properties"].items():
        default = json.dumps(own["default"]) if "default" in own else ""
        cells = "required" if field in schema.get("required", ()) else default, own.get("description", "")
        yield f"<tr><td><code>{escape(field)}</code><td>{_type(own)}<td>{'<td>'.join(map(escape, cells))}"
    yield "</table>"


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        name = escape(schema["$ref"].rpartition("/")[2])
        return f'<a href="#{name}">{name}</a>'
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(map(_type, choices))
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return escape(" | ".join(map(json.dumps, values)))
    return f"[{_type(schema['items'])}]" if "items" in schema else escape(schema.get("type", "any"))
