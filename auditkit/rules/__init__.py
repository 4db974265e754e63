"""The rules: pure functions that yield faults. A rule in one of these modules needs no other registration."""

from auditkit.rules import (
    behaviour,
    calling,
    choosing,
    clients,
    contradictions,
    drift,
    economy,
    naming,
    protocol,
    results,
    trust,
)
from auditkit.rules.base import Rule

_MODULES = (protocol, clients, drift, contradictions, choosing, calling, results, behaviour, trust, naming, economy)
RULES = {value.name: value for module in _MODULES for value in vars(module).values() if isinstance(value, Rule)}
