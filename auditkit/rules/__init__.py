"""The rules: pure functions that yield faults. A rule in any module of this package needs no registration."""

from importlib import import_module
from pkgutil import iter_modules

from auditkit.rules.base import Rule

RULES = {
    value.name: value
    for module in iter_modules(__path__)
    for value in vars(import_module(f"{__name__}.{module.name}")).values()
    if isinstance(value, Rule)
}
