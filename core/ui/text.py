"""Users' text in the places where Streamlit reads Markdown."""

import re

# Marks that Markdown, or Streamlit's additions to it, may act on. Between letters or digits,
# an underscore, a hyphen and a decimal point are harmless and stay as they are.
_ACTIVE = re.compile(
    r"""[\\`*\[\]<>#|~$&@=!+{}^]
      | :(?!\s|$)
      | (?<![^\W_])[_-] | [_-](?![^\W_])
      | (?<=www)\.
      | (?<=\d)[.)](?=\s|$)""",
    re.VERBOSE | re.IGNORECASE,
)


def literal(text: object) -> str:
    """``text`` on one line, shown as typed in a label, an alert, a caption or Markdown."""
    # A backslash alone still lets Streamlit make links and arrows; the word joiner stops that.
    return _ACTIVE.sub(lambda mark: f"\u2060\\{mark[0]}", " ".join(str(text).split()))
