"""Making plugins visible to this process for a while, through the metadata that an installer would write."""

import contextlib
import importlib
import sys
import textwrap
from pathlib import Path

from mcframe.plugin.registry import registry

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "plugins" / "example"


@contextlib.contextmanager
def installed(folder, sources=None, entry_points=None, paths=()):
    """Each source becomes a module, and each module or entry point a distribution of its own, named NAME-dist."""
    for name, source in (sources or {}).items():
        (folder / f"{name}.py").write_text(textwrap.dedent(source), "utf-8")
    points = {name: name for name in sources or {}} | (entry_points or {})
    for name, target in points.items():
        info = folder / f"{name}_dist-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}-dist\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[mcframe]\n{name} = {target}\n")
    before = list(sys.path)
    sys.path[:0] = map(str, [folder, *paths])
    importlib.invalidate_caches()
    registry.cache_clear()
    try:
        yield
    finally:
        sys.path[:] = before
        for name in sources or {}:
            sys.modules.pop(name, None)
        registry.cache_clear()
