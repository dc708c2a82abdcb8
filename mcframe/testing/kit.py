"""Choosing the checks for a component, running them, and wording a failure."""

import inspect
import textwrap
import warnings
from dataclasses import dataclass
from typing import Any, Literal
from unittest import SkipTest

from mcframe.plugin.registry import ALL_KINDS, registry
from mcframe.runtime.errors import InputError, place_of, unknown
from mcframe.testing import components, estimators, kernels, solvers
from mcframe.testing.subject import ComponentUnderTest, Mismatch, Rule

RULES: dict[str, list[Rule]] = {
    kind: [*components.FIRST, *own, *components.LAST]
    for kind, own in {
        "strategy": estimators.STRATEGY_RULES + estimators.RULES,
        "kernel": kernels.RULES,
        "classifier": estimators.RULES,
        "solver": solvers.RULES,
    }.items()
} | {"exporter": [components.FIRST[0], *components.EXPORTER_RULES]}


@dataclass(frozen=True)
class Outcome:
    """How one check went."""

    check: str
    status: Literal["passed", "failed", "skipped"]
    expected: str
    #: What came instead, or why the check was skipped.
    came: str | None = None
    mend: str | None = None

    def explain(self) -> str:
        """Return the lines that tell of a failure or a skip, within 80 columns."""
        failed = {"expected:": self.expected, "came:": self.came, "mend:": self.mend}
        lines = [
            textwrap.fill(str(text), 80, initial_indent=f"    {label:<10}", subsequent_indent=" " * 14)
            for label, text in (failed if self.status == "failed" else {"because:": self.came}).items()
        ]
        return "\n".join([f"  {self.check}: {self.status}", *lines])


class Check:
    """One check of one component, as `checks_for` gives it. Call it to run it; ``str`` gives its `name`.

    A failure raises ``AssertionError``, which says what was expected, what came and how to mend it.
    A check that cannot be made raises ``unittest.SkipTest``, which pytest counts as a skip.
    """

    def __init__(self, rule: Rule, subject: ComponentUnderTest) -> None:
        self._rule, self._subject = rule, subject
        #: Such as "symmetry" or "warm-start".
        self.name = rule.name

    def __call__(self) -> None:
        __tracebackhide__ = True
        outcome, error = _run(self._rule, self._subject)
        if outcome.status == "skipped":
            raise SkipTest(str(outcome.came))
        if outcome.status == "failed":
            raise AssertionError(outcome.explain().lstrip()) from error

    def __repr__(self) -> str:
        return self.name


def _run(rule: Rule, subject: ComponentUnderTest) -> tuple[Outcome, Exception | None]:
    """Run one rule. Return the outcome, and the error if the probe did not expect it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            rule.probe(subject)
    except SkipTest as reason:
        return Outcome(rule.name, "skipped", rule.expected, str(reason)), None
    except Mismatch as came:
        return Outcome(rule.name, "failed", rule.expected, str(came), rule.mend), None
    except Exception as error:
        place = place_of(error, lambda package: package == type(subject.original).__module__.partition(".")[0])
        told = isinstance(error, InputError) and ": " in str(error)  # Such a message ends in its own way out.
        mend = f"Remove the cause of that error, {place}." if place else "Do as that error says." if told else rule.mend
        return Outcome(rule.name, "failed", rule.expected, f"{type(error).__name__}: {error}", mend), error
    return Outcome(rule.name, "passed", rule.expected), None


def checks_for(component: Any) -> list[Check]:
    """Return the checks that apply to a component, so that pytest can report each by itself::

        @pytest.mark.parametrize("check", checks_for("laplacian"), ids=str)
        def test_conforms(check):
            check()

    ``component`` is an installed name, a class or an instance of a component of any kind.
    Pass an instance to check other parameters than the defaults. Anything else raises `InputError`.
    """
    return [Check(*pair) for pair in _applicable(component)]


def _applicable(component: Any) -> list[tuple[Rule, ComponentUnderTest]]:
    given = _named(component) if isinstance(component, str) else component
    cls = given if isinstance(given, type) else type(given)
    kind = next((kind for kind, (base, _) in ALL_KINDS.items() if issubclass(cls, base)), None)
    if kind is None:
        bases = ", ".join(f"mcframe.{base.__name__}" for base, _ in ALL_KINDS.values())
        raise InputError(f"{component!r} is not a component: subclass one of {bases}.")
    try:
        subject = ComponentUnderTest(kind, given() if inspect.isclass(given) else given)
    except Exception:  # The first rule says why, and no other can be tried.
        return [(components.FIRST[0], ComponentUnderTest(kind, cls))]
    return [(rule, subject) for rule in RULES[kind] if _applies(rule, subject)]


def _applies(rule: Rule, subject: ComponentUnderTest) -> bool:
    try:
        return bool(rule.applies(subject.original))
    except Exception:  # A declaration that raises: the probe meets it too, and reports it.
        return True


def _named(name: str) -> type:
    found = [named[name] for named in registry().entries.values() if name in named]
    if not found:
        known = (known for named in registry().entries.values() for known in named)
        raise InputError(f"{unknown('component', name, known)}{registry().fault_hint()}")
    if len(found) > 1:
        raise InputError(f"{name!r} names a {' and a '.join(entry.kind for entry in found)}: pass the class.")
    return found[0].cls


def outcomes(component: Any) -> list[Outcome]:
    """Run every check that applies."""
    return [_run(*pair)[0] for pair in _applicable(component)]


def explain(results: list[Outcome]) -> list[str]:
    """Return the failures and skips in words. An error that fails many checks is told once."""
    by_cause: dict[tuple[str, str | None], list[Outcome]] = {}
    for outcome in results:
        if outcome.status != "passed":
            by_cause.setdefault((outcome.status, outcome.came), []).append(outcome)
    told = []
    for first, *others in by_cause.values():
        told.append(first.explain())
        if others:
            names = ", ".join(outcome.check for outcome in others)
            told.append(textwrap.fill(names, 80, initial_indent="    likewise: ", subsequent_indent=" " * 14))
    return told


def check_component(component: Any) -> None:
    """Run all of `checks_for` a component, and raise one ``AssertionError`` that tells of every failure."""
    __tracebackhide__ = True
    results = outcomes(component)
    if failed := [outcome for outcome in results if outcome.status == "failed"]:
        name = component if isinstance(component, str) else getattr(component, "__name__", type(component).__name__)
        raise AssertionError("\n".join([f"{name} failed {len(failed)} of {len(results)} checks.", *explain(failed)]))
