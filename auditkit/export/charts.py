"""Pictures for a notebook. Each is a Matplotlib figure that a cell shows as SVG, which nbconvert keeps."""

import io
import warnings
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from auditkit.audit.audit import Audit
from auditkit.model.data import AuditError
from auditkit.model.text import clip, one_line
from auditkit.model.tool import TOKEN_PARTS

MOST_BARS = 25
_BLUES = ("#1f4e79", "#5b9bd5", "#bdd7ee")
HEAT = ("#7f1d1d", "#dc2626", "#f59e0b", "#d4d4d8")


class Chart(Figure):
    def _repr_svg_(self) -> str:
        # The text stays text, so the browser's fonts draw any script.
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "auditkit"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")
            self.savefig(out := io.StringIO(), format="svg", metadata={"Date": None})
        return out.getvalue()


def bars(
    title: str, rows: Mapping[str, Sequence[float]], parts: Sequence[str], colours: Sequence[str] = _BLUES
) -> Chart:
    """A bar for each of the first rows, divided into its parts."""
    shown = dict(list(rows.items())[:MOST_BARS])
    chart = Chart(figsize=(8, 1.2 + 0.25 * len(shown)), layout="constrained")
    axes, places = chart.subplots(), range(len(shown))
    for n, part in enumerate(parts):
        lengths, starts = [row[n] for row in shown.values()], [sum(row[:n]) for row in shown.values()]
        axes.barh(places, lengths, left=starts, label=part, color=colours[n])
    axes.set_yticks(places, [clip(one_line(name), 60) for name in shown], parse_math=False)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    chart.suptitle(title if len(shown) == len(rows) else f"{title} (the first {len(shown)} of {len(rows):,})")
    chart.legend(loc="outside lower center", ncols=len(parts), frameon=False)
    return chart


def tokens(audit: Audit) -> Chart:
    counts = {name: tool.definition.tokens for name, tool in sorted(audit.graded.items())}
    rows = {
        name: [counts[name][part] for part in TOKEN_PARTS] for name in sorted(counts, key=lambda n: -counts[n]["total"])
    }
    title = "Tokens by tool" if audit.tokens_exact else "Estimated tokens by tool"
    return bars(title, rows, ("Description", "Input schema", "Output schema"))


def routing(audit: Audit) -> Chart:
    if not audit.evidence.routing:
        raise AuditError("No prompts have been routed. Call `route` first.")
    run = audit.evidence.routing[-1]
    rows = {f"{pair['tool']} → {pair['with']}": [pair["times"]] for pair in run["with_names"]["confused"]}
    title = (
        "The wanted tool → the one that a search finds first" if rows else "A search finds the wanted tool each time"
    )
    return bars(title, rows, ("Prompts",))
