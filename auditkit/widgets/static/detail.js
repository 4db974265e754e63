// The detail pane: the finding under the cursor, with its evidence marked in the tool's definition.

const HELP = [
  ["↓ ↑ or j k", "move; with Shift, select"], ["→ ← or Enter", "open or close a group"], ["x", "select this row"],
  ["0 1 2 3", "set the severity"], ["c", "confirmed: true, and to be fixed"], ["a", "accepted: true, and stays as it is"],
  ["f", "false positive"], ["o", "open again"], ["n", "write a note; Enter saves it"], ["u", "undo"], ["/", "search"], ["?", "this help"],
];

function definitionView(definition, pointer, evidence) {
  const text = (value, marked) => {
    const at = marked && evidence && evidence !== value ? value.indexOf(evidence) : -1;
    const parts = [value.slice(0, at), evidence, value.slice(at + evidence.length)].map(visible);
    return at < 0 ? visible(value.slice(0, 20000)) : [parts[0], h("mark", null, parts[1]), parts[2]];
  };
  const entry = (key, value, here) => {
    const nested = value && typeof value === "object" && Object.keys(value).length > 0;
    const flat = Array.isArray(value) && value.every((member) => typeof member !== "object");
    const marked = here === pointer || (flat && pointer.startsWith(`${here}/`));
    const shown = typeof value === "string" ? text(value, `${here}/`.startsWith(`${pointer}/`)) : visible(JSON.stringify(value));
    return h(marked ? "div.marked" : "div", null, h("span.key", null, `${visible(key)}: `), nested && !flat ? members(value, here) : shown);
  };
  const members = (holder, here) => {
    const place = (key) => `${here}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    const rest = pointer.startsWith(`${here}/`) ? pointer.slice(here.length + 1) : "/";
    const missing = !rest.includes("/") && !Object.keys(holder).some((key) => place(key) === pointer);
    return h("div.members", null, Object.entries(holder).map(([key, value]) => entry(key, value, place(key))),
      missing && h("div.marked", null, h("span.key", null, `${rest}: `), h("i", null, "missing")));
  };
  return h("div.definition", null, members(Object(definition), ""));
}

function detailPane(store, table) {
  const tabs = h("div.bar.header");
  const body = h("div.detail-body");
  const more = h("div.more");
  const note = h("textarea", { rows: 1, placeholder: "Note  n", "aria-label": "Note" });
  const controls = h("div.decision");
  const drafts = new Map(); // half-written forms, which outlive a change of tab or row
  let mode = "finding", current = {}, drawn = "", noteFor = null;

  function saveNote() {
    if (noteFor && note.value !== noteFor.text) store.decide(noteFor.rows, { note: note.value });
    noteFor = null;
  }
  note.onfocus = () => (noteFor = { rows: table.targets("note").rows, text: note.value });
  note.onblur = saveNote;
  note.onkeydown = (event) => {
    if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey || event.isComposing)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") note.value = noteFor.text;
    table.focus();
  };

  function drawControls(rows) {
    const [row] = rows, same = (key) => (rows.every((other) => other[key] === row[key]) ? row[key] : "");
    const choice = (key, value, label, hint) => button(label, () => (table.decide({ [key]: value }), table.focus()),
      { "aria-pressed": String(same(key) === value && (key === "severity" || same("decided"))), title: `Key: ${hint}` });
    if (!noteFor) note.value = same("note");
    fill(controls,
      rows.length > 1 && h("p.quiet", null, `A decision here settles ${count(rows.length, "finding")}. The first:`),
      h("p.message", null, row.tool && [h("code", null, visible(row.tool)), " "], prose(row.message)),
      row.earlier && h("p.caveat", null, `⚠ The evidence has changed since this decision: ${visible(row.earlier)}`),
      row.change === "resolved" ? h("p.quiet", null, "Fixed since the last audit.") : h("div.bar", null,
        h("span.choices", null, SEVERITIES.map((severity, n) => choice("severity", severity, severity, n))),
        h("span.choices", null, Object.entries(STATUS_KEYS).map(([key, status]) => choice("status", status, status, key)))));
  }

  function drawMore(row, about) {
    const past = (event) => h("li", null, `${event.time.slice(0, 16).replace("T", " ")} UTC, ${visible(event.author)}: `,
      visible([event.severity, event.status, event.note].filter(Boolean).join(", ")), event.members > 1 && ` (with ${event.members - 1} more)`);
    const definition = "definition" in about && definitionView(about.definition, about.pointer, about.evidence);
    fill(more,
      h("p", null, h("b", null, "Fix. "), prose(about.fix)),
      about.why && h("p.quiet", null, h("b", null, "Why. "), prose(about.why), ` (${row.confidence} confidence)`),
      definition || (about.evidence && h("p", null, h("b", null, "Evidence. "), visible(about.evidence))),
      about.history.length > 0 && h("ul.history", null, about.history.map(past)));
    const mark = definition && (definition.querySelector("mark") || definition.querySelector(".ak-marked"));
    if (mark) definition.scrollTop = mark.offsetTop - 30;
  }

  const fetchAbout = debounce(async (row, tool) => {
    const about = await store.ask("detail", { finding: row?.id || "", tool: tool || "" }).catch(() => null);
    if (!about || current.row !== row || current.tool !== tool) return;
    if (mode === "finding") return row && about.history && drawMore(row, about);
    // An editor is drawn once for its subject, so that an update does not wipe what is being typed.
    const subject = `${mode} ${mode === "text" ? row?.id : tool}`;
    if (drawn === subject || !(mode in EDITORS)) return;
    drawn = subject;
    const editor = drafts.get(subject) || EDITORS[mode](store, { row, tool, about });
    if (mode === "fix") drafts.set(subject, editor);
    fill(body, editor);
  }, 30);

  function show() {
    const { rows } = table.targets(), [row] = rows, tool = row?.tool || store.filters.tool;
    if (current.row !== row) fill(more);
    current = { row, tool };
    const tab = (name, label) => button(label, () => toggle(name, true), { "aria-pressed": String(mode === name) });
    fill(tabs, h("span.choices", null, tab("finding", "Finding"), tab("text", "Reword"), tab("tool", "Tool"), tab("fix", "Try a fix")));
    if (mode === "finding") {
      if (drawn !== (row ? "finding" : "")) fill(body, row && [controls, note, more]);
      drawn = row ? "finding" : "";
      if (row) drawControls(rows);
      else fill(body, h("p.quiet", null, "No finding matches the filters."));
    } else if (drawn !== mode && mode === "help") {
      drawn = mode;
      fill(body, h("dl.help", null, HELP.map(([key, meaning]) => [h("dt", null, key), h("dd", null, meaning)])),
        h("p.quiet", null, "A decision on a group settles all of it. Open the group to set one member apart."));
    } else if (drawn !== mode && mode === "add") {
      drawn = mode;
      const done = () => drafts.delete("add") && toggle("finding", true);
      if (!drafts.has("add")) drafts.set("add", addForm(store, distinct(rows.map((r) => r.tool)), done));
      fill(body, drafts.get("add"));
    }
    fetchAbout(row, tool);
  }

  function toggle(name, stay) {
    mode = mode === name && !stay ? "finding" : name;
    show();
    (body.querySelector("[data-first]") || table).focus();
  }

  return { node: h("div.detail", null, tabs, body), show, toggle, writeNote: () => (toggle("finding", true), note.focus()) };
}
