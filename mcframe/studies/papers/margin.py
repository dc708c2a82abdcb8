"""The slides' two worked examples: the maximum margin on 18 rows, and a feature map that equals a kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import mcframe
from mcframe.report.style import GREY, INK, new_figure
from mcframe.report.text_table import TextTable
from mcframe.runtime.arrays import Array
from mcframe.studies.papers.reproduction import SLIDES, Drawing, Reproduction
from mcframe.studies.plots.panel import draw_rows, legend_entries, mesh_around

#: The slides' table of children: height in cm, weight in kg, and the class.
CHILDREN = np.array([
    (100.0, 20.0, -1), (100.0, 26.0, 1), (100.0, 30.4, 1), (100.0, 32.4, 1), (101.6, 27.0, 1), (101.6, 32.0, 1),
    (102.0, 21.0, -1), (103.6, 29.6, 1), (104.4, 30.4, 1), (104.9, 22.0, -1), (105.2, 20.0, -1), (105.6, 34.4, 1),
    (107.2, 32.4, 1), (109.9, 34.9, 1), (111.0, 25.4, -1), (114.2, 23.5, -1), (115.5, 36.3, 1), (117.8, 26.9, -1),
])  # fmt: skip
_HARD: dict[str, Any] = {"C": np.inf, "tol": 1e-9}
_RING_ROWS = 60


@dataclass(frozen=True, eq=False)
class _Fitted:
    X: Array
    y: Array
    model: Any

    @property
    def accuracy(self) -> float:
        return float(self.model.score(self.X, self.y))

    @property
    def hyperplane(self) -> tuple[Array, float]:
        """w and b of a linear machine, from its values at the origin and one step along each axis."""
        values = self.model.decision_function(np.vstack([np.zeros(self.X.shape[1]), np.eye(self.X.shape[1])]))
        return values[1:] - values[0], float(values[0])


def _fit(X: Array, y: Array, **options: Any) -> _Fitted:
    return _Fitted(X, y, mcframe.make(**options).fit(X, y))


def feature_map(X: Array) -> Array:
    """Φ(x) = (x₁², x₂², √2 x₁x₂), whose dot products are (x·y)²."""
    return np.column_stack([X[:, 0] ** 2, X[:, 1] ** 2, np.sqrt(2) * X[:, 0] * X[:, 1]])


def _ring(seed: int) -> tuple[Array, Array]:
    """A disc of one class, inside a ring of the other."""
    rng = np.random.default_rng(seed)
    radius = np.concatenate([0.6 * np.sqrt(rng.random(_RING_ROWS)), rng.uniform(0.9, 1.3, _RING_ROWS)])
    angle = rng.uniform(0, 2 * np.pi, radius.size)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), np.repeat(["disc", "ring"], _RING_ROWS)


def margin(*, seed: int = 0) -> Reproduction:
    """Both examples. The seed draws the ring."""
    children = _fit(CHILDREN[:, :2], CHILDREN[:, 2].astype(int), kernel="linear", **_HARD)
    w, b = children.hyperplane
    width, support = float(2 / np.linalg.norm(w)), (children.model.support_ + 1).tolist()
    X, y = _ring(seed)
    line = _fit(X, y, kernel="linear", C=1)
    mapped = _fit(feature_map(X), y, kernel="linear", **_HARD)
    squared = _fit(X, y, kernel="poly", degree=2, gamma=1, coef0=0, **_HARD)
    kernel_gap = float(np.abs(squared.model.kernel_(X, X) - mapped.X @ mapped.X.T).max())
    decision_gap = float(np.abs(squared.model.decision_function(X) - mapped.model.decision_function(mapped.X)).max())
    ring = {"linear": line, "linear on the feature map": mapped, "kernel (x·y)²": squared}
    return Reproduction(
        name="margin",
        title="The maximum margin, and a feature map",
        source=SLIDES,
        findings=[
            f"On the 18 rows, {len(support)} support vectors fix a margin of {width:.5f}. The slides give no numbers "
            "for this example.",
            f"On the ring, Φ(x)·Φ(y) and (x·y)² differ by at most {kernel_gap:.0e}, and the decision values of their "
            f"two machines by at most {decision_gap:.0e}.",
        ],
        method=[
            "The slides' table of 18 children is fitted unscaled, with a linear kernel and a hard margin (C = ∞).",
            f"The ring is our own: {2 * _RING_ROWS} random points (seed {seed}). No line separates it, so the linear "
            "machine has C = 1. The other two have hard margins: one is linear in Φ(x) = (x₁², x₂², √2 x₁x₂), and "
            "one uses the kernel (x·y)² and never computes Φ.",
        ],
        tables=[
            TextTable.of_rows(
                "The maximum-margin line w·x + b = 0 of the 18 rows",
                ("quantity", "value"),
                [
                    ("w (height, weight)", f"{w[0]:.6f}, {w[1]:.6f}"),
                    ("b", f"{b:.3f}"),
                    ("margin 2/‖w‖", f"{width:.5f}"),
                    ("support vectors (rows from 1)", ", ".join(map(str, support))),
                ],
            ),
            TextTable.of_rows(
                "A disc inside a ring",
                ("machine", "training accuracy (%)", "support vectors"),
                [(name, f"{100 * one.accuracy:.1f}", str(one.model.support_.size)) for name, one in ring.items()],
            ),
        ],
        drawings=[
            Drawing(
                "children",
                "The line of maximum margin (solid) and the margin's edges (dashed). Support vectors are numbered.",
                lambda: _draw_children(children),
            ),
            Drawing(
                "ring",
                "A plane in the feature space (left, seen nearly edge on) is a curve in the input space (right).",
                lambda: _draw_ring(mapped, squared),
            ),
        ],
        numbers={
            "seed": seed,
            "w": w.tolist(),
            "b": b,
            "margin": width,
            "support_rows": support,
            "kernel_gap": kernel_gap,
            "decision_gap": decision_gap,
            "results": [
                {"machine": name, "score": one.accuracy, "support_vectors": one.model.support_.size}
                for name, one in zip(("linear", "feature map", "kernel"), ring.values(), strict=True)
            ],
        },
    )


def _draw_margin(ax: Axes, fitted: _Fitted) -> None:
    mesh = mesh_around(fitted.X, 150)
    values = fitted.model.decision_function(mesh.reshape(-1, 2)).reshape(mesh.shape[:2])
    lines: dict[str, Any] = {"colors": [GREY, INK, GREY], "linestyles": ["--", "-", "--"], "linewidths": 1}
    ax.contour(mesh[..., 0], mesh[..., 1], values, [-1, 0, 1], **lines)
    draw_rows(ax, fitted.X, fitted.y, fitted.model.classes_, fitted.model.support_)
    ax.set_aspect("equal")


def _draw_children(children: _Fitted) -> Figure:
    figure = new_figure(6.4, 5.4)
    ax = figure.subplots()
    _draw_margin(ax, children)
    for row in children.model.support_:
        offset = (0, 11 * children.y[row])
        ax.annotate(str(row + 1), children.X[row], offset, textcoords="offset points", ha="center", va="center")
    ax.set(xlabel="height (cm)", ylabel="weight (kg)")
    figure.legend(handles=legend_entries(["class −1", "class +1"], support=True), loc="outside lower center", ncols=4)
    return figure


def _draw_ring(mapped: _Fitted, squared: _Fitted) -> Figure:
    figure = new_figure(9, 4.4)
    space: Any = figure.add_subplot(1, 2, 1, projection="3d", proj_type="ortho", computed_zorder=False)
    w, b = mapped.hyperplane
    # The plane w·Φ + b = 0, between the axes of x₁² and x₂², and up and down the third.
    share, third = np.meshgrid([0.0, 1.0], [-1.1, 1.1])
    rest = -b - w[2] * third
    space.plot_surface(share * rest / w[0], (1 - share) * rest / w[1], third, color=GREY, alpha=0.3, edgecolor=INK)
    draw_rows(space, mapped.X, mapped.y, mapped.model.classes_, mapped.model.support_)
    space.view_init(elev=18, azim=-52)
    space.set(xlabel="$x_1^2$", ylabel="$x_2^2$", zlabel=r"$\sqrt{2}\,x_1 x_2$", title="Feature space")
    space.locator_params(nbins=4)
    space.set_box_aspect(None, zoom=0.88)
    plane = figure.add_subplot(1, 2, 2)
    _draw_margin(plane, squared)
    plane.set(xlabel="$x_1$", ylabel="$x_2$", title="Input space")
    figure.legend(handles=legend_entries(squared.model.classes_, support=True), loc="outside lower center", ncols=4)
    return figure
