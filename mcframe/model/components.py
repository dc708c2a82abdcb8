"""From an estimator's parameters to its four components."""

from typing import Any

from mcframe.engine.training.workspace import Components
from mcframe.plugin.component import unfitted_copy
from mcframe.plugin.registry.components import resolve
from mcframe.plugin.registry.discovery import KINDS


def components_of(estimator: Any) -> Components:
    """Return unfitted copies of an estimator's components."""
    return Components(**{kind: unfitted_copy(resolve(kind, getattr(estimator, kind))) for kind in KINDS})
