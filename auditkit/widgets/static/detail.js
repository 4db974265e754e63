// The detail pane: the finding under the cursor, with its evidence marked in the tool's definition.

const HELP = [
  ["↓ ↑ or j k", "move; with Shift, select"], ["→ ← or Enter", "open or close a group"], ["x", "select this row"], ["Esc", "clear the selection"],
 
  ["0 1 2 3", "set the severity"], ["c", "confirmed: true, and to be fixed"], ["a", "accepted: true, and stays as it is"],
  ["f", "false positive"], ["o", "open again"], ["n", "write a note; Enter saves it"], ["u", "undo what you last did here"], ["/", "search"], ["?", "this help"],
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
  const settles = h("p.quiet");
  const lasting = {}; // panels that outlive a change of tab or row
  let mode = "finding", current = {}, drawn = "", noteFor = null, asked = 0;

  const noteKey = (rows) => `note ${rows[0].id} ${rows.length}`;
  const common = (rows, key) => (rows.every((row) => row[key] === rows[0][key]) ? rows[0][key] : "");

  async function saveNote() {
    const { rows, was } = noteFor, text = note.value;
    noteFor.was = text;
    if (text !== was && !(await store.save("note", { ids: rows.map((row) => row.id), text, was }))) return;
    if (store.draft(noteKey(rows)) === text) store.draft(noteKey(rows), null);
    store.whenStill(show);
  }
  note.onfocus = () => {
    const { rows } = table.targets();
    noteFor = { rows, was: common(rows, "note") };
  };
  note.oninput = () => store.draft(noteKey(noteFor.rows), note.value);
  note.onblur = () => {
    if (noteFor) saveNote();
    noteFor = null;
  };
  note.onkeydown = (event) => {
    if (isSaveKey(event)) return saveNote();
    if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey || event.isComposing)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") store.draft(noteKey(noteFor.rows), (note.value = noteFor.was));
    table.focus();
    table.unpick();
  };

  function drawControls(rows) {
    const [row] = rows;
    const choice = (key, value, hint) => button(value, () => table.decide(key, value),
      { "aria-pressed": String(common(rows, key) === value && (key === "severity" || common(rows, "decided"))), title: `Key: ${hint}` });
    const warning = (text) => h("p.caveat", null, "⚠ ", prose(text), " ",
      once("It still holds", () => store.save("reaffirm", { statement: row.id, saying: "it still holds" })));
    const draft = store.draft(noteKey(rows));
    if (!noteFor) note.value = draft ?? common(rows, "note");
    note.classList.toggle("ak-unsaved", !noteFor && note.value !== common(rows, "note"));
    settles.hidden = rows.length < 2;
    fill(controls, settles,
      h("p.message", null, row.tool && [h("code", null, visible(row.tool)), " "], prose(row.message)),
      row.earlier && warning(`The evidence has changed since this decision: ${row.earlier}`),
      row.caution && (row.proposal ? h("p.caveat", null, "⚠ ", prose(row.caution)) : warning(row.caution)),
      row.change === "resolved" ? h("p.quiet", null, "Fixed since the last audit.") : h("div.bar", null,
        h("span.choices", null, SEVERITIES.map((severity, n) => choice("severity", severity, n))),
        h("span.choices", null, Object.entries(STATUS_KEYS).map(([key, status]) => choice("status", status, key)))));
  }

  function ownButtons(row, about) {
    const edit = (fixed, saying) => () => store.save("edit_finding", { finding: row.id, fixed, saying });
    return h("div.bar", null,
      about.own_tools && [button("Edit", () => toggle("own", true)),
        row.change === "resolved" ? once("It is not fixed", edit(false, "it is open again")) : once("Mark as fixed", edit(true, "it is fixed"))],
      once("Withdraw", () => store.save("withdraw", { statement: row.id, saying: "your finding is withdrawn" })));
  }

  function drawMore({ row, rows }, about) {
    const past = (event) => h("li", null, `${event.time.slice(0, 16).replace("T", " ")} UTC, ${visible(event.author)}: `,
      visible([event.severity, event.status, event.note].filter(Boolean).join(", ")), event.members > 1 && ` (with ${event.members - 1} more)`);
    const definition = "definition" in about && !about.rewrite && definitionView(about.definition, about.pointer, about.evidence);
    const { status, severity } = about.settles || { status: rows.length, severity: rows.length };
    settles.textContent = `${status === rows.length && severity === status ? `A decision here settles ${count(status, "finding")}`
      : `Of these ${rows.length}, a status here settles ${status} and a severity ${severity}`}. The first:`;
    const edits = { safe: " “Make the fix” makes this edit.", suggested: " “Make the fix” makes this edit once you confirm the finding." };
    fill(more,
      row.rule === "auditor" && ownButtons(row, about),
      about.reader && h("p.quiet", null, row.proposal ? `Proposed by ${visible(about.reader)}. It counts only if you confirm it.`
        : ["A reader found it too. ", prose(about.reader)]),
      about.rewrite ? rewriteView(store, row.tool, about) : h("p", null, h("b", null, "Fix. "), prose(about.fix), h("span.quiet", null, edits[about.edit])),
      about.why && h("p.quiet", null, h("b", null, "Why. "), prose(about.why), !row.proposal && ` (${row.confidence} confidence)`),
      about.location && h("p.quiet", null, "At ", h("code", null, visible(about.location))),
      about.evidence && (!definition || row.rule === "auditor") && h("p", null, h("b", null, "Evidence. "), visible(about.evidence)),
      definition,
      about.history.length > 0 && h("ul.history", null, about.history.map(past)));
    const mark = definition && (definition.querySelector("mark") || definition.querySelector(".ak-marked"));
    if (mark) definition.scrollTop = mark.offsetTop - 30;
  }

  function drawAbout(subject, about) {
    if (mode === "finding") return subject.row && about.history && drawMore(subject, about);
    if (!(mode in EDITORS)) return;
    // An editor is drawn again when what it shows has changed, but never under the user's hands.
    const which = JSON.stringify([mode, subject.tool, mode !== "fix" && mode !== "tool" && subject.rows.map((row) => row.id)]);
    const shows = which + JSON.stringify([about, store.tools.get(subject.tool), store.summary.verdict, store.summary.headline, subject.row?.severity]);
    const isTyping = body.contains(document.activeElement) && document.activeElement.matches("textarea");
    if (drawn === shows || (isTyping && drawn.startsWith(which))) return;
    const hadFocus = body.contains(document.activeElement), top = drawn.startsWith(which) ? body.scrollTop : 0;
    drawn = shows;
    fill(body, EDITORS[mode](store, { ...subject, about, done: () => toggle("finding", true) }));
    body.scrollTop = top;
    if (hadFocus) table.focus();
  }

  const fetchAbout = debounce(async () => {
    const subject = current, turn = ++asked, { row, rows, tool, group } = subject;
    const about = await store.ask("detail", { finding: row?.id || "", tool: tool || "", group: group ? rows.map((r) => r.id) : [] }).catch(() => null);
    store.whenStill(() => about && turn === asked && subject === current && drawAbout(subject, about));
  }, 30);

  function panel(rows) {
    if (mode === "add") return findingForm(store, { tools: distinct(rows.map((row) => row.tool)), done: () => (table.unpick(), toggle("finding", true)) });
    if (mode === "reader") return (lasting.reader ??= readerPanel(store)).open();
    return [h("dl.help", null, HELP.map(([key, meaning]) => [h("dt", null, key), h("dd", null, meaning)])),
      h("p.quiet", null, "A key on a group settles the members that were not decided before. To change those too, select them first.")];
  }

  function show() {
    const { rows, group } = table.targets(), [row] = rows, tool = row?.tool || store.filters.tool;
    if (current.row?.id !== row?.id || current.rows?.length !== rows.length) {
      fill(more);
      settles.textContent = "\u00a0";
    }
    current = { row, rows, tool, group };
    const tab = (name, label) => button(label, () => toggle(name, true), { "aria-pressed": String(mode === name) });
    fill(tabs, h("span.choices", null, tab("finding", "Finding"), tab("text", "Reword"), tab("tool", "Tool"), tab("fix", "Try a fix")));
    if (mode === "finding") {
      if (drawn !== (row ? "finding" : "")) fill(body, row && [controls, note, more]);
      drawn = row ? "finding" : "";
      if (row) drawControls(rows);
      else fill(body, h("p.quiet", null, "No finding matches the filters."));
    } else if (drawn !== mode && !(mode in EDITORS)) {
      drawn = mode;
      fill(body, panel(rows));
    }
    fetchAbout();
  }

  function toggle(name, stay) {
    mode = mode === name && !stay ? "finding" : name;
    show();
    (body.querySelector("[data-first]") || table).focus();
  }

  body.addEventListener("focusout", () => mode in EDITORS && fetchAbout());
  return { node: h("div.detail", null, tabs, body), show, toggle, writeNote: () => (toggle("finding", true), note.focus()) };
}
