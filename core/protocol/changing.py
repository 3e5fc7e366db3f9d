"""One protocol from another: overridden by options, or with its columns named otherwise."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from casekin.protocol.finder import Finder
from casekin.protocol.protocol import OPTIONS, Protocol

KINDS = ("categorical", "ordered", "numeric", "as_date", "as_text", "as_typed", "split")
"""The keys that say what kind a column is."""
_USES = ("ignore", "match", "known")
NO_OUTCOME: dict[str, Any] = {
    "outcome": "",
    "follow": "",
    "time": (),
    "event": None,
    "competing": (),
    "event_name": "",
    "time_unit": "",
}


def renamed(
    protocol: Protocol, names: Callable[[str], Iterable[str]], keys: Iterable[str] = OPTIONS
) -> Protocol:
    """With ``names(entry)`` in place of each entry in a list of columns, or key by column."""
    changes: dict[str, Any] = {}
    for key in keys:
        value, form = getattr(protocol, key), OPTIONS[key].form
        if value and form.columns == "listed":
            changes[key] = tuple(dict.fromkeys(name for entry in value for name in names(entry)))
        elif value and form.columns == "keys":
            changes[key] = {n: own for e, own in value.items() for n in (names(e) if e else [e])}
    return replace(protocol, **changes)


def without_columns(
    protocol: Protocol, gone: Collection[str], keys: Iterable[str] = OPTIONS
) -> Protocol:
    return renamed(protocol, lambda name: [name] * (name not in gone), keys)


def without_outcome(protocol: Protocol) -> Protocol:
    return replace(protocol, entry="", followed_until="", treated_at="", **NO_OUTCOME)


def overridden(protocol: Protocol, options: Protocol) -> Protocol:
    """``options`` count wherever they differ. What they say of one column leaves the others'."""
    given = {key: getattr(options, key) for key in options.written()}
    finder = Finder("the protocol", dict.fromkeys([*protocol.columns, *protocol.ignore]))
    for keys in (_USES, KINDS):
        named = finder.among(name for key in keys for name in given.get(key, ()))
        protocol = without_columns(protocol, named, keys)
    roles = [options.id, options.patient, options.outcome, *options.time]
    roles += [options.entry, options.followed_until, options.treated_at, options.weight]
    protocol = without_columns(protocol, finder.among(filter(None, roles)), _USES)
    if options.outcome is not None or options.event_codes or (protocol.outcome and options.time):
        earlier = (protocol.outcome, *protocol.time, protocol.event and protocol.event[0])
        kept = replace(protocol, ignore=(*protocol.ignore, *finder.among(filter(None, earlier))))
        if options.outcome != protocol.outcome:  # the earlier one is not known beforehand either
            protocol = replace(without_outcome(kept), outcome=None)
    for key, value in given.items():
        own = getattr(protocol, key)
        if isinstance(value, Mapping):
            given[key] = {**own, **value}
        elif key in (*_USES, *KINDS, "accept"):
            given[key] = (*own, *value)
    return replace(protocol, **given)


def changed_keys(before: Protocol, after: Protocol) -> list[str]:
    return [key for key in OPTIONS if getattr(before, key) != getattr(after, key)]
