"""Users' text in Plotly, which reads tags, templates and TeX."""

import html


def escape(text: object) -> str:
    """``text`` as Plotly must get it to show it as typed."""
    return html.escape(str(text), quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


def shorten(text: str, most: int) -> str:
    """At most ``most`` characters. The middle goes, since long names often differ at the end."""
    if len(text) <= most:
        return text
    tail = (most - 1) // 3
    return f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"


def wrapped(parts: list[str], most: int, mark: str = " ") -> list[str]:
    """``parts`` joined by ``mark`` into lines of at most ``most`` characters. No part is broken."""
    lines: list[str] = []
    for part in parts:
        if lines and len(lines[-1]) + len(mark) + len(part) <= most:
            lines[-1] += mark + part
        else:
            lines.append(part)
    return lines
