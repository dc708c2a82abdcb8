"""Building and naming the classifiers of other libraries, which ``against`` adds to a comparison."""

import ast
import pkgutil
import re
from typing import Any

from sklearn.base import is_regressor

from mcframe.runtime.errors import InputError

_EXAMPLE = "sklearn.ensemble.RandomForestClassifier"


def external_estimator(given: Any) -> Any:
    """Build a classifier from an instance, a class, a function that makes one, or the import path of any of those."""
    found, options = _imported(given) if isinstance(given, str) else (given, {})
    try:
        if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")):
            found = found(**options)
        elif options:
            found = found.set_params(**options)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{given!r} could not be built: {error}") from None
    complete = all(hasattr(found, method) for method in ("fit", "predict", "get_params"))
    if not complete or (hasattr(found, "__sklearn_tags__") and is_regressor(found)):
        raise InputError(
            f"{given!r} is not a scikit-learn classifier: it needs fit, get_params, and predict for labels."
        )
    return found


def external_name(given: Any, estimator: Any) -> str:
    """Name an estimator by the end of its import path, or else by its class or that of a pipeline's last step."""
    if isinstance(given, str):
        path, bracket, arguments = given.strip().partition("(")
        return re.split(r"[.:]", path)[-1] + (bracket + arguments if arguments != ")" else "")
    return type(estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator).__name__


def _imported(text: str) -> tuple[Any, dict[str, Any]]:
    """Import what a text such as ``sklearn.svm.SVC(C=10)`` names, and return it with its arguments."""
    path, bracket, arguments = text.strip().partition("(")
    try:
        call = ast.parse(f"f({arguments if bracket else ')'}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise ValueError
        options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError):
        raise InputError(
            f"The arguments in {text!r} must be named, plain values, as in SVC(C=10, kernel='poly')."
        ) from None
    try:
        return pkgutil.resolve_name(path), options
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{path!r} cannot be imported ({error}): give a full path, such as {_EXAMPLE}.") from None
