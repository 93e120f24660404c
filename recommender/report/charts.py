"""The report's charts, as small SVG images whose text the browser draws, so that any script shows."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from io import BytesIO
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from recommender.report.content import Drawing, Row

Arguments = ParamSpec("Arguments")

_ACCENT, _INK, _GREY, _MUTED, _FAINT = "#1d63b8", "#1f2933", "#5f6b7a", "#9aa5b1", "#eef1f5"
_OTHER_LINES = ("#d97706", "#0f8b6d", "#9d4edd", "#c2255c", _GREY)
_WIDTH = 8.6  # inches; the page's column
_MOST_BARS = 30
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "recommender",
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": _INK,
    "axes.edgecolor": _MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titley": 1.02,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}
_ticks = partial(MaxNLocator, nbins=5, steps=[1, 2, 5, 10])


class _Figure(Figure):
    def _repr_svg_(self) -> str:
        """A notebook shows a plain Figure only once pyplot has been used."""
        with _styled():
            return _svg(self).decode()


def _as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Drawing]:
    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawing:
        with _styled():
            figure = draw(*args, **kwargs)
            return Drawing(figure, _svg(figure))

    return drawn


@contextmanager
def _styled() -> Iterator[None]:
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()  # a user's matplotlibrc is for their own charts
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _svg(figure: Figure) -> bytes:
    svg = BytesIO()
    FigureCanvasSVG(figure).print_figure(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))
    return svg.getvalue()


def _figure(height: float, *, left: float, right: float, top: float, bottom: float) -> Figure:
    """Margins are in inches, and fixed: measuring them would draw every chart twice."""
    figure = _Figure((_WIDTH, height))
    figure.subplots_adjust(left / _WIDTH, bottom / height, 1 - right / _WIDTH, 1 - top / height, wspace=0.32)
    return figure


@_as_svg
def rmse_intervals(models: Sequence[Row]) -> Figure:
    """Each model's test RMSE as a dot, on its confidence interval."""
    left = min(max(1.1, 0.2 + 0.085 * max(len(row["model"]) for row in models)), _WIDTH / 2)
    figure = _figure(0.65 + 0.27 * len(models), left=left, right=0.3, top=0.1, bottom=0.55)
    axes = figure.subplots()
    for place, row in enumerate(models):
        colour = _ACCENT if row["chosen"] else _MUTED
        if row["rmse_low"] is not None:
            axes.plot([row["rmse_low"], row["rmse_high"]], [place, place], color=colour, linewidth=2)
        axes.plot(row["test_rmse"], place, "o", color=colour)
    axes.set_yticks(range(len(models)), [row["model"] for row in models])
    axes.set(ylim=(len(models) - 0.5, -0.5), xlabel="Test RMSE with its 95% confidence interval (lower is better)")
    axes.xaxis.set_major_locator(_ticks(nbins=7))
    axes.grid(axis="y", color=_FAINT)
    return figure


@_as_svg
def by_run(measure: str, runs: Sequence[str], series: Mapping[str, Sequence[float]]) -> Figure:
    """A line for each model, the first of them stressed. NaN marks a run that did not have the model."""
    figure = _figure(2.7, left=0.9, right=1.5, top=0.15, bottom=0.6)
    axes = figure.subplots()
    for (model, values), colour in zip(series.items(), (_ACCENT, *_OTHER_LINES), strict=False):
        stressed = colour == _ACCENT
        axes.plot(values, "o-", color=colour, label=model, linewidth=1 + stressed, markersize=3, zorder=2 + stressed)
    labelled = np.unique(np.linspace(0, len(runs) - 1, 6).round().astype(int))
    axes.set_xticks(labelled, [runs[place] for place in labelled])
    axes.set_ylabel(measure)
    axes.yaxis.set_major_locator(_ticks())
    axes.legend(loc="center left", bbox_to_anchor=(1.01, 0.5))
    return figure


@_as_svg
def distributions(ratings: Sequence[Row], by_user: Sequence[Row], by_item: Sequence[Row], row_name: str) -> Figure:
    """How often each rating is given, if there are any, and how many ratings or events users and items have."""
    figure = _figure(2.5, left=0.55, right=0.2, top=0.35, bottom=0.55)
    panels = figure.subplots(1, 3 if ratings else 2)
    if ratings:
        _rating_bars(panels[0], ratings)
    _activity_bars(panels[-2], by_user)
    _activity_bars(panels[-1], by_item)
    each = f"{row_name.capitalize()}s each"
    labels = [("Ratings", "Value"), ("Users", each), ("Items", each)][-len(panels) :]
    for axes, (counted, by) in zip(panels, labels, strict=True):
        axes.set(title=counted, xlabel=by)
        axes.yaxis.set(major_locator=_ticks(integer=True), major_formatter=FuncFormatter(_compact))
    return figure


def _rating_bars(axes: Axes, buckets: Sequence[Row]) -> None:
    lowest, highest, counts = (np.array([row[key] for row in buckets]) for key in ("lowest", "highest", "n"))
    if len(buckets) <= _MOST_BARS and (lowest == highest).all():
        axes.bar(lowest, counts, 0.85 * min(np.diff(lowest), default=1), color=_ACCENT)
        if len(buckets) <= 6:
            axes.set_xticks(lowest, [f"{value:.3g}" for value in lowest])
            return
    else:
        axes.stairs(*np.histogram((lowest + highest) / 2, 20, weights=counts), fill=True, color=_ACCENT)
    axes.xaxis.set_major_locator(_ticks())


def _activity_bars(axes: Axes, activity: Sequence[Row]) -> None:
    sizes, counts = (np.array([row[key] for row in activity]) for key in ("n_ratings", "n"))
    if sizes.max() <= _MOST_BARS:
        axes.bar(sizes, counts, 0.85, color=_ACCENT)
        axes.set_xlim(0.3, max(sizes.max(), 4) + 0.7)
        axes.xaxis.set_major_locator(_ticks(integer=True))
        return
    # A long tail: each bar covers twice the range of the one before.
    doublings = np.bincount(np.log2(sizes).astype(int), counts)
    axes.bar(np.arange(len(doublings)) + 0.5, doublings, 0.88, color=_ACCENT)
    powers = [10**digits for digits in range(len(str(sizes.max())))]
    axes.set_xticks(np.log2(powers), [_compact(power) for power in powers])


def _compact(count: float, _position: int | None = None) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:g}{suffix}"
    return f"{count:g}"


@_as_svg
def heat_map(
    users: Sequence[str],
    items: Sequence[str],
    values: NDArray[np.float64],
    given: NDArray[np.bool_],
    scale: Sequence[float],
) -> Figure:
    """Users down and items across, with each cell's value written in it; given ratings have no colour."""
    user_room, item_room = (0.085 * max(map(len, labels)) for labels in (users, items))
    top, left = 0.25 + 0.52 * item_room, 0.35 + user_room
    right = max(0.75 * item_room, _WIDTH - left - 0.8 * len(items))
    figure = _figure(top + 0.3 * len(users) + 0.1, left=left, right=right, top=top, bottom=0.1)
    axes = figure.subplots()
    low, high = scale
    depth = (values - low) / (high - low) if high > low else np.full(values.shape, 0.5)
    shades = np.ma.masked_array(depth, given)
    axes.pcolormesh(shades, cmap="Blues", vmin=-0.15, vmax=1.1, edgecolors=_FAINT, linewidth=0.8)
    largest = max(abs(low), abs(high))
    decimals = 2 if largest <= 1 else 1 if largest < 100 else 0
    for (row, column), value in np.ndenumerate(values):
        colour = _GREY if given[row, column] else "white" if depth[row, column] > 0.62 else _INK
        text = f"{value:.3g}" if given[row, column] or largest >= 1e5 else f"{value:.{decimals}f}"
        axes.text(column + 0.5, row + 0.54, text, color=colour, ha="center", va="center", size=9)
    axes.xaxis.tick_top()
    axes.set_xticks(np.arange(len(items)) + 0.5, items, rotation=35, ha="left", rotation_mode="anchor", size=9)
    axes.set_yticks(np.arange(len(users)) + 0.5, users, size=9)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
