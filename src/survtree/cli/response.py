"""What `fit` is to predict, from the columns that the options name."""

import re
from argparse import Namespace
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from survtree.data.checks import RowError, refuse
from survtree.data.files.events import read_events
from survtree.data.files.kinds import read_dates, read_labels, read_numbers, read_predictor
from survtree.data.files.sheet import Sheet
from survtree.data.outcome import surv, surv_from_dates
from survtree.data.values import Values

_OUTCOME_ROLES = ("time", "event", "entry", "start", "end", "origin", "exposure")
_ROLES = (*_OUTCOME_ROLES, "subject", "weights", "groups")
# Each way to name a response: the options that it needs, and those that it may also have.
_FORMS: tuple[tuple[set[str], set[str]], ...] = (
    ({"time", "event"}, {"entry", "event_value"}),
    ({"start", "end", "event"}, {"origin", "unit", "event_value"}),
    ({"response"}, {"exposure"}),
    ({"response", "subject", "time"}, set()),
)


@dataclass(frozen=True)
class Response:
    """`kind` is a key of methods.RESPONSES. `extras` are further arguments of `fit`."""

    kind: str
    y: Any
    extras: dict[str, Any] = field(default_factory=dict)


def check_form(args: Namespace) -> None:
    given = {name for needed, others in _FORMS for name in needed | others if getattr(args, name)}
    if not any(needed <= given <= needed | others for needed, others in _FORMS):
        have = " ".join(sorted(f"--{name.replace('_', '-')}" for name in given))
        raise ValueError(
            "name the outcome with --time and --event (and perhaps --entry), with --start, --end "
            "and --event (and perhaps --origin and --unit), or with --response (and perhaps "
            "--exposure)" + (f". You gave {have}" if have else "")
        )


def role_columns(args: Namespace) -> list[tuple[str, str]]:
    """Each option that names a column which is no predictor, with that name."""
    single = [(role, getattr(args, role)) for role in _ROLES if getattr(args, role)]
    return single + [("response", name) for name in args.response]


def read_response(args: Namespace, sheet: Sheet) -> Response:
    extras: dict[str, Any] = {}
    if args.weights:
        extras["sample_weight"] = _complete_numbers(sheet, args.weights)
    if args.exposure:
        extras["exposure"] = _complete_numbers(sheet, args.exposure)
    if args.groups:
        extras["groups"] = _complete_labels(sheet, args.groups)
    if args.event:
        return Response("survival", _survival(args, sheet), extras)
    if args.subject:
        extras["subject"] = _complete_labels(sheet, args.subject)
        extras["time"] = _numbers(sheet, args.time)
    if args.subject or len(args.response) > 1:
        y = pd.concat([_numbers(sheet, name) for name in args.response], axis=1)
        kind = "longitudinal" if args.subject else "several"
        return Response(kind, y.squeeze(axis=1), extras)
    name = sheet.find(args.response[0])
    is_label = name in map(sheet.find, args.categorical) or isinstance(
        read_predictor(sheet.cells(name), sheet.options).dtype, pd.CategoricalDtype
    )
    if is_label:
        return Response("label", _complete_labels(sheet, name), extras)
    if args.method == "guide":
        return Response("number", _numbers(sheet, name), extras)
    return Response("number", pd.Series(_complete_numbers(sheet, name), name=name), extras)


def _survival(args: Namespace, sheet: Sheet) -> Values:
    def columns(read: Any, *roles: str) -> dict[str, Any]:
        named = {role: getattr(args, role) for role in roles}
        return {
            role: read(sheet.cells(name), sheet.options) for role, name in named.items() if name
        }

    times = columns(read_numbers, "time", "entry") | columns(read_dates, "start", "end", "origin")
    event = read_events(sheet.cells(args.event), sheet.options, args.event_value)
    try:
        if args.time:
            return surv(event=event, **times)
        return surv_from_dates(event=event, unit=args.unit or "days", **times)
    except RowError as error:
        roles = rf"\b({'|'.join(times)})\b"
        error.problem = re.sub(
            roles, lambda role: f"--{role[0]} {sheet.find(getattr(args, role[0]))!r}", error.problem
        )
        raise


def _numbers(sheet: Sheet, name: str) -> "pd.Series[Any]":
    """With their gaps, for the GUIDE trees, which take missing responses."""
    return pd.Series(read_numbers(sheet.cells(name), sheet.options), name=sheet.find(name))


def _complete_numbers(sheet: Sheet, name: str) -> Values:
    numbers = read_numbers(sheet.cells(name), sheet.options)
    refuse(pd.isna(numbers), None, f"column {sheet.find(name)!r} is missing")
    return numbers


def _complete_labels(sheet: Sheet, name: str) -> Values:
    labels = read_labels(sheet.cells(name), sheet.options)
    refuse(labels.isna().to_numpy(), None, f"column {sheet.find(name)!r} is missing")
    return labels.to_numpy()
