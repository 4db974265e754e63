// The findings table: filters, groups, selection and keys.

const SMALLEST_CAUSE = 4;
const isHidden = (row) => row.confidence === "low" && !row.decided;
const distinct = (values) => [...new Set(values)].filter(Boolean).sort();

const stateOf = (row) => (row.change === "resolved" ? "fixed" : row.decided ? row.status : row.waits ? "proposed" : row.dispute ? "disputed" : "undecided");
const STATES = {
  undecided: (row) => !row.decided, "to fix": (row) => row.is_open, proposed: (row) => row.waits, disputed: (row) => Boolean(row.dispute) && !row.decided,
};
const toolOf = (row) => row.tool || (row.caution ? "a removed tool" : "whole server");
const originOf = (row) => (row.proposal ? `reader: ${["finding", "rewrite", "effect"].includes(row.proposal) ? row.proposal : "verdict"}` : row.rule);
const searchable = (text) => visible(text).replaceAll("`", "").toLowerCase();

function matcher({ search = "", status, confidence, surface, change, ...exact }, titles) {
  const words = searchable(search).split(/\s+/).filter(Boolean);
  const fields = Object.entries(exact);
  const said = (row) => searchable([toolOf(row), originOf(row), titles[row.rule], row.subject, row.message,
    row.note, row.id, row.severity, stateOf(row), row.change !== "unchanged" && row.change].filter(Boolean).join(" "));
  const hasWords = (text) => words.every((word) => text.includes(word));
  return (row) => fields.every(([key, value]) => row[key] === value)
    && (confidence ? confidence === "all" || row.confidence === confidence : !isHidden(row))
    && (change ? row.change === change : row.change !== "resolved")
    && (!status || (STATES[status]?.(row) ?? row.status === status))
    && (!surface || row.surfaces.includes(surface))
    && (!words.length || hasWords(said(row)));
}

// A cause is a rule with what its tools can do, or else with its subject. Rare subjects stay together, or each would be alone.
function grouper(store, by) {
  const sizes = new Map(), cause = (row) => `${row.rule}\n${row.subject}`;
  for (const row of by === "cause" ? store.rows : []) sizes.set(cause(row), (sizes.get(cause(row)) || 0) + 1);
  const isApart = (row) => row.rule === "auditor" || row.proposal || sizes.get(cause(row)) >= SMALLEST_CAUSE;
  return {
    cause: (row) => (row.dispute ? row.id : row.gist && !row.routine ? `${row.rule}\n\n${row.gist}` : isApart(row) ? cause(row) : `${row.rule}\n`),
    rule: (row) => `${row.rule}\n`,
    tool: (row) => `\n${toolOf(row)}`,
    nothing: (row) => row.id,
  }[by];
}

// First the lead, with what was confirmed and then a reader's findings among those of their severity.
// Then the rest, with routine misses last.
function leadOrder(store) {
  const places = new Map(store.summary.lead.flatMap((entry, n) => entry.findings.map((id, m) => [id, [entry.severity, n, m]])));
  return (row) => {
    const [severity, entry, member] = places.get(row.id) || [row.severity, 99, 0];
    const leads = places.has(row.id) || (row.decided && row.is_open) || (row.waits && row.proposal === "finding");
    return `${+!leads} ${severity} ${+(leads && row.waits)} ${+(row.routine || row.proposal === "rewrite")} ${100 + entry} ${1e6 + member}`;
  };
}

function findingsTable(store, status) {
  const state = { group: "cause", sort: "lead", down: false, cursor: 0, lost: false, open: new Set(), picked: new Set() };
  const toolbar = h("div.bar");
  const header = h("div.bar.header");
  const body = h("div.list", { tabindex: 0, role: "listbox", "aria-label": "Findings", "aria-multiselectable": "true" });
  const search = h("input.search", { type: "search", placeholder: "Search  /", "aria-label": "Search" });
  const clear = button("Clear", () => store.setFilters({}));
  let shown = [], groups = [], lines = [], menus = [], sortKeys = new Map();

  // When the line under the cursor goes or changes, no other takes its place, or the next key would fall on that.
  const atCursor = () => (state.lost ? undefined : lines[state.cursor]);

  // The selection, or else the line under the cursor.
  function target() {
    const ids = state.picked.size ? [...state.picked] : (atCursor()?.rows || []).map((row) => row.id);
    const rows = ids.map((id) => store.byId.get(id)).filter(Boolean);
    return aim(rows, { group: !state.picked.size && rows.length > 1 });
  }

  function unpick() {
    state.picked.clear();
    list.draw();
    drawHeader();
    detail.show();
  }

  function decide(key, value) {
    const aimed = target();
    if (!aimed.rows.length) store.emit("status", "Nothing changed: pick a finding first.");
    else if (aimed.rows.some((row) => row.change === "resolved")) store.emit("status", "Nothing changed: it is fixed.");
    else store.save(value, "decide", { [key]: value }, aimed);
    if (state.picked.size) unpick();
  }

  // Puts the cursor on a finding that was just added, with no filter in its way.
  function showAdded(step) {
    const isNew = (row) => row.added_in === step;
    state.picked.clear();
    if (!shown.some(isNew)) store.setFilters({});
    store.whenStill(() => {
      const n = lines.findIndex((line) => line.rows.some(isNew));
      if (n < 0 || lines[n].rows.every(isNew)) return move(n);
      state.open.add(lines[n].key);
      layOut();
      move(lines.findIndex((line) => line.rows.every(isNew)));
    });
  }

  const effects = effectsTable(store);
  const focus = () => (effects.node.hidden ? body.focus({ preventScroll: true }) : effects.focus());
  const detail = detailPane(store, { target, decide, unpick, focus, showAdded, isLost: () => state.lost && lines.length > 0 });

  function pick(line, on = !line.rows.every((row) => state.picked.has(row.id))) {
    for (const row of line.rows) state.picked[on ? "add" : "delete"](row.id);
  }

  function unfold(line, open) {
    if (!line?.key) return;
    state.open[open ? "add" : "delete"](line.key);
    layOut();
    move(lines.findIndex((other) => other.key === line.key));
  }

  function clicked(event, n) {
    const line = lines[n];
    if (event.shiftKey) lines.slice(Math.min(n, state.cursor), Math.max(n, state.cursor) + 1).forEach((l) => pick(l, true));
    else if (event.ctrlKey || event.metaKey || event.target.matches("input")) pick(line);
    else state.picked.clear();
    if (event.target.matches(".ak-fold")) unfold(line, !state.open.has(line.key));
    else move(n);
    focus();
  }

  function groupText({ key, rows }) {
    const [rule, subject, gist] = key.split("\n"), tally = (s) => rows.filter((row) => row.severity === s).length;
    const mix = SEVERITIES.filter(tally).map((severity) => `${tally(severity)} ${severity}`);
    const named = subject && rule !== "auditor" && [h("code", null, visible(subject)), " "];
    const title = rows.every((row) => row.message === rows[0].message) ? prose(rows[0].message)
      : gist ? prose(gist) : rule === "reader" && subject ? visible(subject) : [named, prose(store.titles[rule] ?? "")];
    return [
      h("div", null, h("b", null, `${rows.length} × `), rule === "reader" && h("span.reader", null, "reader"), title),
      h("div.quiet", null, mix.length > 1 && `${mix.join(", ")} · `, visible(distinct(rows.map((row) => (rule ? toolOf(row) : row.rule))).slice(0, 8).join(", "))),
    ];
  }

  const list = virtualList(body, 46, (n) => {
    const line = lines[n], [first] = line.rows, many = line.rows.length > 1;
    const statuses = distinct(line.rows.map(stateOf));
    const status = statuses.length > 1 ? `${line.rows.filter((row) => row.decided).length} decided` : statuses[0];
    const picked = line.rows.every((row) => state.picked.has(row.id));
    const change = distinct(line.rows.map((row) => row.change)).filter((c) => c !== "unchanged").join(", ");
    return h(`div.row${line.member ? ".member" : ""}`,
      { role: "option", "aria-selected": String(picked), "aria-current": line === atCursor(), onclick: (event) => clicked(event, n) },
      h("input", { type: "checkbox", checked: picked, tabindex: -1, "aria-label": "Select" }),
      h(many ? "span.fold" : "span", null, many && (state.open.has(line.key) ? "▾" : "▸")),
      badge(distinct(line.rows.map((row) => row.severity))[0]),
      h("div.what", { title: first.message }, many ? groupText(line) : [
        h("div", null, h("code", null, visible(toolOf(first))), " ", h(first.proposal ? "span.reader" : "span.quiet", null, originOf(first))),
        h("div.quiet", null, prose(first.message))]),
      h(`div.state.${statuses.length > 1 ? "mixed" : status}`, null,
        h("div", null, status, line.rows.some((row) => row.note) && " ✎"), h("div.change", null, change)));
  });

  function layOut() {
    lines = groups.flatMap((group) => (group.rows.length > 1 && state.open.has(group.key)
      ? [group, ...group.rows.map((row) => ({ key: group.key, rows: [row], member: true }))] : [group]));
    list.draw(lines.length);
  }

  function move(n, lost = false) {
    state.lost = lost;
    state.cursor = Math.max(0, Math.min(lines.length - 1, n));
    list.reveal(state.cursor);
    list.draw();
    drawHeader();
    detail.show();
  }

  const tellKernel = debounce(() => store.tell("shown", { ids: shown.map((row) => row.id) }), 150);

  // Where a line is now: one finding, in whatever group; or a group that has gained no member and is still a group.
  function findAgain({ key, rows }) {
    const ids = new Set(rows.map((row) => row.id));
    if (rows.length > 1) return lines.findIndex((line) => line.key === key && line.rows.length > 1 && line.rows.every((row) => ids.has(row.id)));
    const group = groups.find((one) => one.rows.some((row) => ids.has(row.id)));
    if (group?.rows.length > 1) state.open.add(group.key);
    layOut();
    return lines.findIndex((line) => line.rows.length === 1 && ids.has(line.rows[0].id));
  }

  // Decisions do not call this, and new findings push out or reorder none, so a row stays while the auditor works on it.
  function arrange(keepPlace = false) {
    const at = keepPlace && atCursor(), sign = state.down ? -1 : 1;
    const sortKey = { lead: leadOrder(store), status: stateOf }[state.sort] || ((row) => row[state.sort] || "");
    const matches = matcher(store.filters, store.titles), isFixed = (row) => row.change === "resolved";
    const before = new Map(keepPlace ? shown.map((row) => [row.id, isFixed(row)]) : []);
    const keyed = store.rows.filter((row) => before.get(row.id) === isFixed(row) || matches(row))
      .map((row) => [(keepPlace && sortKeys.get(row.id)) || sortKey(row), row]);
    sortKeys = new Map(keyed.map(([key, row]) => [row.id, key]));
    shown = keyed.sort(([a], [b]) => (a < b ? -sign : a > b ? sign : 0)).map(([, row]) => row);
    const byKey = new Map(), keyOf = grouper(store, state.group);
    for (const row of shown) byKey.get(keyOf(row))?.push(row) ?? byKey.set(keyOf(row), [row]);
    groups = [...byKey].map(([key, rows]) => ({ key, rows }));
    state.picked = new Set(state.picked.size ? shown.map((row) => row.id).filter((id) => state.picked.has(id)) : []);
    layOut();
    drawToolbar();
    const same = at ? findAgain(at) : -1, lost = keepPlace && same < 0;
    move(lost ? state.cursor : Math.max(same, 0), lost);
    tellKernel();
  }

  // Built once for each load, since a list of a thousand tools is slow to make.
  function buildToolbar() {
    const filter = (key, label, options) => [key, select(label, [["", label], ...options], "",
      (value) => store.setFilters({ ...store.filters, [key]: value }))];
    const surfaces = distinct(store.rows.flatMap((row) => row.surfaces));
    menus = [
      filter("severity", "Severity", SEVERITIES),
      filter("status", "Status", [...Object.keys(STATES), ...Object.values(STATUS_KEYS)]),
      filter("confidence", "Confidence", ["high", "medium", "low", "all"]),
      filter("rule", "Rule", Object.keys(store.titles).sort()),
      filter("tool", "Tool", [...store.tools.keys()].sort()),
      filter("principle", "Principle", Object.keys(store.principles)),
      surfaces.length > 1 && filter("surface", "Surface", surfaces),
      store.rows.some((row) => row.change) && filter("change", "Change", ["new", "changed", "unchanged", "resolved"]),
    ].filter(Boolean);
    fill(toolbar, menus.map(([, menu]) => menu), clear);
  }

  function drawToolbar() {
    if (document.activeElement !== search) search.value = store.filters.search || "";
    clear.style.visibility = Object.keys(store.filters).length ? "" : "hidden";
    for (const [key, menu] of menus) {
      menu.value = store.filters[key] || "";
      menu.classList.toggle("ak-active", key in store.filters);
      menu.hidden = key === "principle" && !menu.value; // the heat map sets this one
    }
  }

  function drawHeader() {
    const sorter = (key) => h("button.sort", {
      type: "button",
      onclick: () => {
        Object.assign(state, { down: state.sort === key && !state.down, sort: key });
        arrange();
        focus();
      },
    }, key, state.sort === key && (state.down ? " ↓" : " ↑"));
    fill(header,
      h("span.shown", null, state.picked.size ? `${state.picked.size} selected` : `${shown.length} of ${store.rows.length - store.summary.resolved}`),
      ["lead", "severity", "tool", "rule", "status"].map(sorter),
      select("Group by", ["cause", "rule", "tool", "nothing"].map((by) => [by, by === "nothing" ? "ungrouped" : `by ${by}`]), state.group, (by) => {
        state.group = by;
        arrange();
        focus();
      }));
  }

  const step = (by) => (event) => {
    if (state.lost) return move(state.cursor);
    if (event.shiftKey && lines.length) [state.cursor, state.cursor + by].forEach((n) => lines[n] && pick(lines[n], true));
    move(state.cursor + by);
  };
  const undo = (event) => store.retrace(event.shiftKey ? "redo" : "undo");
  const keys = {
    j: step(1), ArrowDown: step(1), k: step(-1), ArrowUp: step(-1), PageDown: step(10), PageUp: step(-10),
    Home: () => move(0), End: () => move(lines.length),
    ArrowRight: () => unfold(atCursor(), true), ArrowLeft: () => unfold(atCursor(), false),
    Enter: () => unfold(atCursor(), !state.open.has(atCursor()?.key)),
    x: () => atCursor() && (pick(atCursor()), move(state.cursor)),
    n: () => detail.writeNote(), u: undo, "?": () => detail.toggle("help"), "/": () => search.focus(),
    ...Object.fromEntries(SEVERITIES.map((severity, n) => [n, () => decide("severity", severity)])),
    ...Object.fromEntries(Object.entries(STATUS_KEYS).map(([key, status]) => [key, () => decide("status", status)])),
  };

  // Returns whether the key was ours.
  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return false;
    const isTyping = event.target.matches("input:not([tabindex]), textarea, select");
    const leavesSearch = event.target.matches(".ak-search") && ["Enter", "ArrowDown"].includes(event.key);
    const active = effects.node.hidden ? keys : { ...effects.keys, u: undo };
    let action = active[event.key] || active[event.key.toLowerCase()];
    if (event.key === "Escape" || leavesSearch) action = isTyping ? focus : unpick;
    else if (isTyping || event.target.closest(".ak-page") || (event.key === "Enter" && event.target !== body)) return false;
    if (!action) return false;
    event.preventDefault();
    focus();
    action(event);
    // The table may be taller than the window, and a key must not fall on a row that is out of sight.
    if (document.activeElement.matches(".ak-list")) document.activeElement.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    return true;
  }

  search.oninput = () => store.setFilters({ ...store.filters, search: search.value });
  store.on("load", () => {
    const isFirst = menus.length === 0;
    buildToolbar();
    arrange(!isFirst);
  });
  store.on("filters", () => store.summary && arrange());
  store.on("change", () => {
    list.draw();
    detail.show();
  });
  const tools = h("div.bar.tools", null, search, toolbar, h("span.spacer"),
    button("Add a finding", () => detail.toggle("add")), button("Second reader", () => detail.toggle("reader")));
  const panes = h("div.panes", null, h("div.left", null, header, body), detail.node);
  const tabs = ["Findings", "Effects"].map((name) => button(name, () => showTab(name)));

  function showTab(name) {
    for (const tab of tabs) tab.ariaPressed = String(tab.textContent === name);
    tools.hidden = panes.hidden = name === "Effects";
    effects.show(name === "Effects");
    list.draw();
    if (store.summary) focus();
  }

  showTab("Findings");
  const help = button("?", () => (showTab("Findings"), detail.toggle("help")), { "aria-label": "Help" });
  const node = h("div.findings", { "data-auditkit": "findings" },
    h("div.status-bar", null, h("span.choices", null, tabs), status, button("Undo", () => store.retrace("undo")), button("Redo", () => store.retrace("redo")), help),
    tools, panes, effects.node);
  return { node, focus, onkeydown };
}
