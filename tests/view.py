"""A view of the workbench without a browser. It sends what the page sends, and looks only when it is told to."""

import uuid

from auditkit.widgets import screen
from auditkit.widgets.requests import Requests


class View:
    def __init__(self, workspace):
        self.workspace, self.requests = workspace, Requests(workspace)
        self.name, self.groups = uuid.uuid4().hex[:8], {}
        self.look()

    def look(self):
        state = screen.whole(self.workspace, self.workspace.audit)
        self.rows, self.summary = state["rows"], state["summary"]

    def of(self, rule):
        return [row for row in self.rows if row["rule"] == rule]

    def act(self, action, rows=(), *, group=False, topic=None, **arguments):
        seen, id_ = {row["id"]: row["stamp"] for row in rows}, uuid.uuid4().hex[:8]
        request = {"id": id_, "view": self.name, "action": action, "arguments": arguments, "topic": topic, "seen": seen}
        if group:
            request["group"] = [step for step, ids in self.groups.items() if seen.keys() <= ids]
            if len(added := {row.get("added_in") for row in rows}) == 1:
                request["group"] += filter(None, added)
            self.groups[f"{self.name}.{id_}"] = set(seen)
        return self.requests.answer(request)

    def press(self, value, rows, group=False):
        """Gives how many findings the key reached."""
        key = "severity" if value.startswith("P") else "status"
        return len(self.act("decide", rows, group=group, **{key: value})["named"])

    def on_tool(self, action, name, topic, **arguments):
        stamp = self.act("detail", ids=[], tool=name)["stamps"][topic]
        return self.act(action, [{"id": name, "stamp": stamp}], topic=topic, **arguments)
