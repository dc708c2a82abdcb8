"""The checks behind ``mcframe plugins check``, for a plugin's own tests.

>>> from mcframe.testing import check_component
>>> check_component("rbf")
"""

from mcframe.testing.kit import Check, check_component, checks_for

__all__ = ["Check", "check_component", "checks_for"]
