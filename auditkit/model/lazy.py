"""Values that are worked out on first use."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar

Subject = TypeVar("Subject")
Value = TypeVar("Value")


class once(Generic[Value]):
    """Like `functools.cached_property`, whose lock in Python 3.11 costs more than most of what we work out."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = self._compute(instance)
        setattr(instance, self._name, value)
        return value


def remembered(work_out: Callable[[Subject], Value]) -> Callable[[Subject], Value]:
    """Keep a function's result on its one argument, so that the two are freed together."""
    key = f"{work_out.__module__}.{work_out.__name__}"

    @wraps(work_out)
    def recall(subject: Subject) -> Value:
        known: dict[str, Value] = subject.__dict__
        if key not in known:
            known[key] = work_out(subject)
        return known[key]

    return recall
