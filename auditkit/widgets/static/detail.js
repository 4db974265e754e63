// The detail pane: the finding under the cursor, with its evidence marked in the tool's definition.

const HELP = [
  ["↓ ↑ or j k", "move; with Shift, select"], ["→ ← or Enter", "open or close a group"], ["x", "select this row"], ["Esc", "clear the selection"],
  ["0 1 2 3", "set the severity"], ["c", "confirmed: true, and to be fixed"], ["a", "accepted: true, and stays as it is"],
  ["f", "false positive"], ["o", "open again"], ["n", "write a note; Enter saves it"], ["u", "undo what you last did here; with Shift, redo"],
  ["/", "search"], ["?", "this help"],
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

function codeView({ lines, location }) {
  const indent = Math.min(...lines.map(([, text]) => text.search(/\S/)).filter((at) => at >= 0));
  return h("div.code", null, lines.map(([number, text]) => h(location.endsWith(`:${number}`) ? "div.marked" : "div", null,
    h("span.key", null, `${number}`.padEnd(5)), visible(text.slice(indent).replaceAll("\t", "  ")))));
}

// Nothing, where the audit has no code.
function handlerView({ handler }) {
  return typeof handler === "string"
    && h("p.quiet", null, handler ? ["Its handler is at ", h("code", null, visible(handler))] : "No handler was found for it, so its code was not checked.");
}

function detailPane(store, table) {
  const tabs = h("div.bar.header");
  const body = h("div.detail-body");
  const more = h("div.more");
  const note = h("textarea", { rows: 1, placeholder: "Note  n", "aria-label": "Note" });
  const controls = h("div.decision");
  const lasting = {}; // panels that outlive a change of tab or row
  let mode = "finding", current = {}, drawn = "", noteFor = null, asked = 0;

  const noteKey = ({ rows }) => `note ${rows[0].id} ${rows.length}`;
  const common = (rows, key) => (rows.every((row) => row[key] === rows[0]?.[key]) && rows[0]?.[key]) || "";
  // What the pane shows of a group is what its keys reach, or else all of it.
  const shownOf = (target) => (store.reached(target).length ? store.reached(target) : target.rows);

  async function saveNote() {
    const writing = noteFor, { target, was } = writing, text = note.value;
    writing.was = text;
    if (text !== was && !(await store.save("the note", "note", { text, was }, target))) return void (writing.was = was);
    if (store.draft(noteKey(target)) === text) store.draft(noteKey(target), null);
    store.whenStill(show);
  }
  note.onfocus = () => {
    const target = table.target();
    noteFor = note.readOnly ? null : { target, was: common(shownOf(target), "note") };
  };
  note.oninput = () => noteFor && store.draft(noteKey(noteFor.target), note.value);
  note.onblur = () => {
    if (noteFor) saveNote();
    noteFor = null;
  };
  note.onkeydown = (event) => {
    if (isSaveKey(event)) return noteFor && saveNote();
    if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey || event.isComposing)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape" && noteFor) store.draft(noteKey(noteFor.target), (note.value = noteFor.was));
    table.focus();
    table.unpick();
  };

  // The box is there even with nothing to note, so that words typed after `n` never run as keys.
  function drawNote({ target, rows, row }) {
    if (noteFor || (note.readOnly && document.activeElement === note)) return;
    note.readOnly = !row || row.change === "resolved";
    note.placeholder = note.readOnly ? "There is no open finding here to write a note on" : "Note  n";
    note.value = note.readOnly ? "" : store.draft(noteKey(target)) ?? common(rows, "note");
    note.classList.toggle("ak-unsaved", !note.readOnly && note.value !== common(rows, "note"));
  }

  function reach({ rows, group }, reached) {
    const decided = rows.filter((row) => row.stamp.length > 1).length, left = rows.length - reached;
    if (!group) return `A key changes all ${rows.length} selected${decided ? `, also the ${decided} decided earlier` : ""}.`;
    if (!reached) return `Each of these ${left} has a decision of its own. Select them with x to change it.`;
    return left ? `A key here settles ${reached}, and leaves the ${left} decided earlier.` : `A key here settles ${count(reached, "finding")}.`;
  }

  function drawControls({ target, rows, row }) {
    if (!row) return fill(controls, h("p.quiet", null, table.isLost() ? "The row under the cursor has gone or changed. Pick a row." : "No finding matches the filters."));
    const choice = (key, value, hint) => button(value, () => table.decide(key, value),
      { "aria-pressed": String(common(rows, key) === value && (key === "severity" || common(rows, "decided") === true)), title: `Key: ${hint}` });
    // The button is for the rows that have this very warning.
    const warning = (key, text, canHold) => {
      const alike = aim(rows.filter((other) => other[key] === row[key]));
      const label = alike.rows.length > 1 ? `It still holds, on ${alike.rows.length}` : "It still holds";
      return h("p.caveat", null, "⚠ ", prose(text), " ", canHold && once(label, () => store.save("it still holds", "reaffirm", {}, alike)));
    };
    fill(controls,
      target.rows.length > 1 && h("p.quiet", null, `${reach(target, store.reached(target).length)} The first:`),
      h("p.message", null, row.tool && [h("code", null, visible(row.tool)), h("br")], prose(row.message)),
      row.earlier && warning("earlier", `The evidence has changed since this decision: ${row.earlier}`, true),
      row.caution && warning("caution", row.caution, row.tool && !row.proposal),
      row.dispute && h("p.caveat", null, prose(row.dispute), !row.decided && h("i", null, " Press f if it is right, or c to keep the finding.")),
      row.change === "resolved" ? h("p.quiet", null, "Fixed since the last audit.") : h("div.bar", null,
        h("span.choices", null, SEVERITIES.map((severity, n) => choice("severity", severity, n))),
        h("span.choices", null, Object.entries(STATUS_KEYS).map(([key, status]) => choice("status", status, key)))));
  }

  // A row is one tool. Only Edit reaches the finding's other tools, and its form says so.
  function ownButtons({ target, row }, about) {
    const reached = store.reached(target).length, many = target.rows.length > 1 ? `, on ${reached}` : "";
    const act = (label, saying, action, args) => reached > 0 && once(label + many, () => store.save(saying, action, args, target));
    return h("div.bar", null,
      about.own_tools && button("Edit", () => toggle("own", true)),
      target.rows.every((one) => one.added_in) && (row.change === "resolved"
        ? act("It is not fixed", "it is open again", "mark_fixed", { fixed: false }) : act("Mark as fixed", "it is fixed", "mark_fixed", {})),
      act("Withdraw", "withdrawn", "withdraw", { whole: false }));
  }

  function drawMore(subject, about) {
    const { row, target } = subject;
    const past = (event) => h("li", null, `${event.time.slice(0, 16).replace("T", " ")} UTC, ${visible(event.author)}: `,
      visible([event.severity, event.status, event.note].filter(Boolean).join(", ")), event.members > 1 && ` (with ${event.members - 1} more)`);
    const definition = "definition" in about && !about.rewrite && definitionView(about.definition, about.pointer, about.evidence);
    const edits = { safe: " “Make the fix” makes this edit.", suggested: " “Make the fix” makes this edit once you confirm the finding." };
    fill(more,
      target.rows.every((one) => one.rule === "auditor") && ownButtons(subject, about),
      about.reader && h("p.quiet", null, row.proposal ? `Proposed by ${visible(about.reader)}. It counts only if you confirm it.`
        : ["A reader found it too. ", prose(about.reader)]),
      about.rewrite ? rewriteView(store, row.tool, about) : h("p", null, h("b", null, "Fix. "), prose(about.fix), h("span.quiet", null, edits[about.edit])),
      about.why && h("p.quiet", null, h("b", null, "Why. "), prose(about.why), !row.proposal && ` (${row.confidence} confidence)`),
      about.location && h("p.quiet", null, "At ", h("code", null, visible(about.location))),
      about.lines ? codeView(about) : handlerView(about),
      about.evidence && !about.lines && (!definition || row.rule === "auditor") && h("p", null, h("b", null, "Evidence. "), visible(about.evidence)),
      definition,
      row.is_open && h("div.bar", null, once("Put first in the lead", () => store.save("first in the lead", "put_first", {}, aim([row])))),
      about.history.length > 0 && h("ul.history", null, about.history.map(past)));
    const mark = definition && (definition.querySelector("mark") || definition.querySelector(".ak-marked"));
    if (mark) definition.scrollTop = mark.offsetTop - 30;
  }

  const isTyping = () => body.contains(document.activeElement) && document.activeElement.matches("textarea");
  const whichEditor = () => JSON.stringify([mode, current.tool, mode !== "fix" && mode !== "tool" && current.rows.map((row) => row.id)]);

  function drawAbout(subject, about) {
    if (mode === "finding") return subject.row && about.history && drawMore(subject, about);
    if (!(mode in EDITORS)) return;
    // An editor is drawn again when what it shows has changed, but never under the user's hands.
    const shows = whichEditor() + JSON.stringify([about, store.tools.get(subject.tool), store.summary.verdict, store.summary.headline, subject.target.seen]);
    if (drawn === shows || isTyping()) return;
    const isNew = !drawn.startsWith(whichEditor());
    const hadFocus = body.contains(document.activeElement), top = isNew ? 0 : body.scrollTop;
    drawn = shows;
    const done = (step) => (toggle("finding", true), step && store.whenStill(() => table.isLost() && table.showAdded(subject.row.added_in)));
    fill(body, EDITORS[mode](store, { ...subject, about, done }));
    body.scrollTop = top;
    if (isNew && mode === "own") (body.querySelector("[data-first]") || table).focus();
    else if (hadFocus) table.focus();
  }

  const fetchAbout = debounce(async () => {
    const subject = current, turn = ++asked;
    const about = await store.ask("detail", { ids: subject.rows.map((row) => row.id), tool: subject.tool || "" }).catch(() => null);
    store.whenStill(() => about && turn === asked && subject === current && drawAbout(subject, about));
  }, 30);

  function panel(rows) {
    const done = (step) => (toggle("finding", true), step && table.showAdded(step));
    if (mode === "add") return findingForm(store, { tools: distinct(rows.map((row) => row.tool)), done });
    if (mode === "reader") return (lasting.reader ??= readerPanel(store)).open();
    return [h("dl.help", null, HELP.map(([key, meaning]) => [h("dt", null, key), h("dd", null, meaning)])),
      h("p.quiet", null, "A key, a note or a rewording on a group leaves alone each member that has a decision of its own. To change those too, select them first.")];
  }

  function show() {
    const target = table.target(), rows = shownOf(target), [row] = rows, tool = row?.tool || store.filters.tool;
    if (current.row?.id !== row?.id || current.rows?.length !== rows.length) fill(more);
    current = { target, rows, row, tool };
    const tab = (name, label) => button(label, () => toggle(name, true), { "aria-pressed": String(mode === name) });
    fill(tabs, h("span.choices", null, tab("finding", "Finding"), tab("text", "Reword"), tab("tool", "Tool"), tab("fix", "Try a fix")));
    if (mode === "finding") {
      if (drawn !== mode) fill(body, controls, note, more);
      drawn = mode;
      drawControls(current);
      drawNote(current);
    } else if (mode in EDITORS) {
      // The boxes of another row go at once, or words could be typed into them before the kernel has answered.
      if (!drawn.startsWith(whichEditor()) && !isTyping()) {
        if (body.contains(document.activeElement)) table.focus();
        fill(body);
        drawn = "";
      }
    } else if (drawn !== mode) {
      drawn = mode;
      fill(body, panel(target.rows));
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
