"""Export to LIBSVM's model format, with a range file for ``svm-scale``."""

import mcframe
from mcframe_libsvm.exporter import Libsvm

__all__ = ["Libsvm"]


@mcframe.hookimpl
def mcframe_exporters() -> dict[str, type]:
    return {"libsvm": Libsvm}
