"""Random steps from two views of one workbench. Each changes only what it named, and can be taken back exactly."""

import copy
import shutil
from contextlib import suppress

import pytest
from helpers import save, tool
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from view import View

import auditkit
from auditkit import AuditError

TOOLS = [
    tool("list_loans", "List loans.", {"limit": {"type": "integer", "default": 20, "description": "Defaults to 5."}}),
    *(tool(f"get_{thing}", f"Get a {thing}.", {"code": {"type": "string"}}) for thing in ("book", "shelf")),
]
NAMES = [one["name"] for one in TOOLS]
RULES = ["no-trigger", "default-differs", "undescribed-parameter", "auditor"]
PRINCIPLES = ["symptom-triggers", "negative-space"]  # the rules find a miss of the first, and none of the second
views, names, numbers = st.integers(0, 1), st.sampled_from(NAMES), st.integers(0, 5)
keys = st.sampled_from(["P0", "P3", "confirmed", "accepted", "false-positive", "open"])


def state(workspace):
    """All that the auditors have said, by the finding or the tool that it is about."""
    audit, said = workspace.audit, {}
    fixed = [f for f in audit.resolved if f.rule == "auditor"]
    for f in audit.all + fixed:
        words = [getattr(f, part) for part in (("message", "fix", "why") if f.rule == "auditor" else f.reworded)]
        if f.decided or f.note or f.earlier or words:
            said[f.id] = (f.tool, f.status, f.decided and f.severity, f.note, f.earlier, f.caution, f in fixed, words)
    said |= {key: (statement.verdict, statement.note) for key, statement in audit.decisions.verdicts.items()}
    return said | {(statement.target, statement.topic, "stale"): True for statement in audit.decisions.lapsed}


def changed(before, after):
    return {key for key in before | after if before.get(key) != after.get(key)}


class TwoViews(RuleBasedStateMachine):
    def __init__(self, start):
        super().__init__()
        folder = start.with_name("copy")
        shutil.rmtree(folder, ignore_errors=True)
        self.workspace = auditkit.Workspace(shutil.copytree(start, folder) / "audit")
        self.views, self.tools, self.count = [View(self.workspace), View(self.workspace)], copy.deepcopy(TOOLS), 0
        self.done = []  # since the last pull: who took each step that stands, and the state before it
        self.alone = {}  # by finding: the place in `done` of a decision on it alone

    def words(self):
        self.count += 1
        return f"Words {self.count}."

    def rows(self, view, n, look=True):
        if look:
            self.views[view].look()
        return self.views[view].of(RULES[n % len(RULES)]) or self.views[view].of(RULES[0])

    def step(self, view, may_change, act):
        """`may_change` is asked of each thing that differs afterwards. A step that is refused changes nothing."""
        before, events = state(self.workspace), len(self.workspace.audit.review.events)
        with suppress(AuditError):
            act(self.views[view])
        after = state(self.workspace)
        assert [key for key in changed(before, after) if not may_change(key)] == []
        if len(self.workspace.audit.review.events) == events:
            assert before == after
            return False
        self.done.append((view, before))
        return True

    def on_row(self, view, row, action, **arguments):
        return self.step(view, lambda key: key == row["id"], lambda v: v.act(action, [row], **arguments))

    @rule(view=views, kind=numbers, n=numbers, key=keys, look=st.booleans())
    def decide(self, view, kind, n, key, look):
        rows = self.rows(view, kind, look)
        row = rows[n % len(rows)]
        if self.on_row(view, row, "decide", **{"severity" if key[0] == "P" else "status": key}):
            self.alone.pop(row["id"], None)
            if key != "open" and row["rule"] != "auditor":
                self.alone[row["id"]] = len(self.done)

    @rule(view=views, kind=numbers, n=numbers, part=st.sampled_from(["note", "message", "fix"]), look=st.booleans())
    def write(self, view, kind, n, part, look):
        rows = self.rows(view, kind, look)
        row = rows[n % len(rows)]
        if part == "note":
            self.on_row(view, row, "note", text=self.words(), was=row["note"])
        else:
            self.on_row(view, row, "reword", part=part, text=self.words())

    @rule(view=views, kind=numbers, key=keys | st.sampled_from(["note", "reword"]), look=st.booleans())
    def group_key(self, view, kind, key, look):
        rows = self.rows(view, kind, look)
        mine = set().union(*self.views[view].groups.values())
        apart = {id_ for id_ in state(self.workspace) if id_ not in mine} | self.alone.keys()
        is_one_finding = len({row.get("added_in") or row["id"] for row in rows}) == 1
        free = {row["id"] for row in rows if is_one_finding or row["id"] not in apart}
        action, arguments = {
            "note": ("note", {"text": self.words(), "was": ""}),
            "reword": ("reword", {"part": "fix", "text": self.words()}),
        }.get(key) or ("decide", {"severity" if key[0] == "P" else "status": key})
        self.step(view, free.__contains__, lambda v: v.act(action, rows, group=True, **arguments))

    def of_verdict(self, name, principle):
        """The verdict, the findings behind it, and the one that stands for it."""
        audit = self.workspace.audit
        before = {f.id for f in audit.all if (f.tool, f.principle) == (name, principle)}
        return lambda key: (
            key in before
            or key[:2] == (name, principle)
            or any((f.id, f.tool, f.principle) == (key, name, principle) for f in self.workspace.audit.all)
        )

    @rule(view=views, name=names, principle=st.sampled_from(PRINCIPLES), verdict=st.sampled_from(["pass", "fail", ""]))
    def overrule(self, view, name, principle, verdict):
        said = {"tool": name, "principle": principle, "verdict": verdict}
        self.step(view, self.of_verdict(name, principle), lambda v: v.on_tool("overrule", name, principle, **said))

    @rule(view=views, tools=st.lists(names, unique=True))
    def add(self, view, tools):
        known = {f.id for f in self.workspace.audit.all} | state(self.workspace).keys()
        self.step(view, lambda key: key not in known, lambda v: v.act("add_finding", message=self.words(), tools=tools))

    @rule(view=views, n=numbers, tools=st.none() | st.lists(names, unique=True))
    def edit(self, view, n, tools):
        if added := [row for row in self.rows(view, 3) if row.get("added_in")]:
            row, before = added[n % len(added)], state(self.workspace)
            rows = [other for other in added if other["added_in"] == row["added_in"]]
            # New tools leave the rows that stay as they are.
            named = {one["id"] for one in rows if tools is None or one["tool"] not in (tools or [None])}
            said = {"message": self.words()} if tools is None else {"tools": tools}
            self.step(
                view,
                lambda key: key in named or key not in before,
                lambda v: v.act("edit_finding", rows, finding=row["id"], **said),
            )

    @rule(view=views, n=numbers, action=st.sampled_from(["withdraw", "mark_fixed", "reaffirm"]))
    def settle_an_added_row(self, view, n, action):
        if added := [row for row in self.rows(view, 3) if row.get("added_in")]:
            self.on_row(view, added[n % len(added)], action, **{"whole": False} if action == "withdraw" else {})

    @rule(view=views, n=numbers, action=st.sampled_from(["withdraw", "reaffirm"]))
    def settle_a_stale_statement(self, view, n, action):
        self.views[view].look()
        if stale := self.views[view].summary["stale"]:
            one = stale[n % len(stale)]
            lapsed = [said for said in self.workspace.audit.decisions.lapsed if said.id == one["id"]]
            targets, of_verdict = {said.target for said in lapsed}, self.of_verdict(lapsed[0].target, lapsed[0].topic)
            self.step(
                view,
                lambda key: key in targets or of_verdict(key) or (key[0] in targets and key[1] == lapsed[0].topic),
                lambda v: v.act(action, [one], topic="stale"),
            )

    @rule(view=views, again=st.booleans())
    def undo(self, view, again):
        before = state(self.workspace)
        if not self.views[view].act("undo"):
            assert state(self.workspace) == before and view not in [who for who, _ in self.done]
            return
        is_last = self.done and self.done[-1][0] == view
        if is_last:
            assert state(self.workspace) == self.done[-1][1]
        if again:
            assert self.views[view].act("redo") and state(self.workspace) == before
        else:
            self.done = self.done[:-1] if is_last else []
            self.alone = {id_: place for id_, place in self.alone.items() if place <= len(self.done)}

    @rule(n=st.integers(0, 2))
    def pull(self, n):
        before = state(self.workspace)
        self.tools[n]["description"] = f"{TOOLS[n]['description']} {self.words()}"
        if n == 0:
            self.tools[n]["inputSchema"]["properties"]["limit"]["default"] += 1
        save(self.workspace.path.parent / "library.json", *self.tools)
        after = state(self.workspace.pull())
        ids = [key for key in changed(before, after) if isinstance(key, str)]
        assert {(before | after)[id_][0] for id_ in ids} <= {NAMES[n]}
        self.done = []

    def reaffirm_all(self):
        audit = self.workspace.audit
        rows = [f.id for f in audit.all + audit.resolved if f.earlier or f.caution]
        self.workspace.reaffirm(rows + [stale.id for stale in audit.stale])

    @rule(n=st.integers(0, 2))
    def pull_and_reaffirm(self, n):
        self.reaffirm_all()
        before = state(self.workspace)
        self.pull(n)
        self.reaffirm_all()
        assert state(self.workspace) == before


@pytest.mark.slow
def test_a_step_changes_only_what_it_named(tmp_path):
    start = tmp_path / "start"
    start.mkdir()
    workspace = auditkit.pull(start / "audit", save(start / "library.json", *TOOLS))
    assert {f.rule for f in workspace.audit.all} >= set(RULES[:3])
    run_state_machine_as_test(lambda: TwoViews(start), settings=settings(max_examples=40, stateful_step_count=25))
