"""The workbench with over 10,000 findings, in JupyterLab and Chromium.

usage: python benchmarks/workbench.py FOLDER_OF_TOOL_LISTS
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from corpus import distinct, real_tools

import auditkit

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from lab import running_lab

# Each gives the milliseconds from an action to the frame after its result is on the page.
TIMED = """async ([action, done]) => {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const $ = (selector) => document.querySelector(selector), started = performance.now();
  const press = (key) => $('.ak-list').dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
  eval(action);
  do await frame(); while (!eval(done));
  return performance.now() - started;
}"""
SAVED = "$('.ak-status').textContent.startsWith('Saved')"


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, running_lab(Path(scratch)) as lab:
        source = Path(scratch, "tools.json")
        source.write_text(json.dumps({"tools": distinct(real_tools(folder), 1_500)}))
        print(f"{len(auditkit.pull(Path(scratch, 'data/big'), source).audit.all):,} findings")
        page = lab.open(
            "import auditkit as ak\nworkspace = "
            "ak.Workspace('data/big')\nworkspace.audit.counts\nak.workbench\n'ready'",
            "",
            size=(1920, 1200),
        )
        page.wait_for_selector(".jp-OutputArea-executeResult")
        run = (
            "const panel = jupyterapp.shell.currentWidget.content; "
            "panel.widgets[1].model.sharedModel.setSource('ak.workbench(workspace)'); panel.activeCellIndex = 1; "
            "jupyterapp.commands.execute('notebook:run-cell')"
        )

        def timed(action, done="true"):
            page.wait_for_timeout(500)
            return page.evaluate(TIMED, [action, done])

        print(f"""first paint: {timed(run, "$('.ak-row')"):.0f} ms""")
        search = "$('.ak-search').value = '{}'; $('.ak-search').dispatchEvent(new Event('input'))"
        figures = {"a filter": [timed(search.format(word)) for word in ("id", "", "schema", "e", "issue", "")]}
        page.get_by_label("Group by").select_option("nothing")
        figures["a decision, on disk and shown"] = [timed("press('j'); press('a')", SAVED) for _ in range(9)]
        for label, times in figures.items():
            print(f"{label}: median {median(times):.0f} ms, worst {max(times):.0f} ms")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
