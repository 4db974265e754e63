// The findings table: filters, groups, selection and keys.

const SMALLEST_CAUSE = 4;
const isHidden = (row) => row.confidence === "low" && !row.decided;
const distinct = (values) => [...new Set(values)].filter(Boolean).sort();

function matcher({ search = "", status, confidence, surface, change, ...exact }) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const fields = Object.entries(exact);
  const said = (row) => `${row.tool || ""} ${row.rule} ${row.message} ${row.note} ${row.id}`.toLowerCase();
  return (row) => fields.every(([key, value]) => row[key] === value)
    && (confidence ? confidence === "all" || row.confidence === confidence : !isHidden(row))
    && (change ? row.change === change : row.change !== "resolved")
    && (!status || (status === "undecided" ? !row.decided : row.status === status))
    && (!surface || row.surfaces.includes(surface))
    && words.every((word) => said(row).includes(word));
}

// A cause is a rule with its subject. The rare subjects of a rule stay together, or each would be a group of one.
function grouper(store, by) {
  const sizes = new Map(), cause = (row) => (row.cause ??= `${row.rule}\n${row.subject}`);
  for (const row of by === "cause" ? store.rows : []) sizes.set(cause(row), (sizes.get(cause(row)) || 0) + 1);
  return {
    cause: (row) => (row.rule === "auditor" || sizes.get(cause(row)) >= SMALLEST_CAUSE ? cause(row) : `${row.rule}\n`),
    rule: (row) => `${row.rule}\n`,
    tool: (row) => `\n${row.tool || "whole server"}`,
    nothing: (row) => row.id,
  }[by];
}

function findingsTable(store) {
  const state = { group: "cause", sort: "severity", down: false, cursor: 0, open: new Set(), picked: new Set() };
  const toolbar = h("div.bar");
  const header = h("div.bar.header");
  const body = h("div.list", { tabindex: 0, role: "listbox", "aria-label": "Findings", "aria-multiselectable": "true" });
  const search = h("input.search", { type: "search", placeholder: "Search  /", "aria-label": "Search" });
  const clear = button("Clear", () => store.setFilters({}));
  let shown = [], groups = [], lines = [], menus = [];

  // What a decision falls on. A member that was decided alone keeps its own decision.
  function targets(key) {
    if (state.picked.size) return { rows: [...state.picked].map((id) => store.byId.get(id)), apart: 0 };
    const all = lines[state.cursor]?.rows || [];
    const rest = all.filter((row) => !row.apart.includes(key));
    return rest.length ? { rows: rest, apart: all.length - rest.length } : { rows: all, apart: 0 };
  }

  function decide(change) {
    const { rows, apart } = targets(Object.keys(change)[0]);
    store.decide(rows, change, apart ? ` ${apart} set apart earlier kept their own.` : "");
  }

  const detail = detailPane(store, { targets, decide, focus: () => body.focus({ preventScroll: true }) });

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
    body.focus({ preventScroll: true });
  }

  function groupText({ key, rows }) {
    const [rule, subject] = key.split("\n"), tally = (s) => rows.filter((row) => row.severity === s).length;
    const mix = SEVERITIES.filter(tally).map((severity) => `${tally(severity)} ${severity}`);
    const named = subject && rule !== "auditor" && [h("code", null, visible(subject)), " "];
    const title = rows.every((row) => row.message === rows[0].message) ? prose(rows[0].message) : [named, prose(store.titles[rule] ?? "")];
    return [
      h("div", null, h("b", null, `${rows.length} × `), title),
      h("div.quiet", null, mix.length > 1 && `${mix.join(", ")} · `, visible(distinct(rows.map((row) => (rule ? row.tool || "whole server" : row.rule))).slice(0, 8).join(", "))),
    ];
  }

  const list = virtualList(body, 46, (n) => {
    const line = lines[n], [first] = line.rows, many = line.rows.length > 1;
    const statuses = distinct(line.rows.map((row) => (row.decided ? row.status : "undecided")));
    const status = statuses.length > 1 ? `${line.rows.filter((row) => row.decided).length} decided` : statuses[0];
    const picked = line.rows.every((row) => state.picked.has(row.id));
    const change = distinct(line.rows.map((row) => row.change)).filter((c) => c !== "unchanged").join(", ");
    return h(`div.row${line.member ? ".member" : ""}`,
      { role: "option", "aria-selected": String(picked), "aria-current": n === state.cursor, onclick: (event) => clicked(event, n) },
      h("input", { type: "checkbox", checked: picked, tabindex: -1, "aria-label": "Select" }),
      h(many ? "span.fold" : "span", null, many && (state.open.has(line.key) ? "▾" : "▸")),
      badge(distinct(line.rows.map((row) => row.severity))[0]),
      h("div.what", { title: first.message }, many ? groupText(line) : [
        h("div", null, h("code", null, visible(first.tool || "whole server")), h("span.quiet", null, ` ${first.rule}`)),
        h("div.quiet", null, prose(first.message))]),
      h(`div.state.${statuses.length > 1 ? "mixed" : status}`, null,
        h("div", null, status, line.rows.some((row) => row.note) && " ✎"), h("div.change", null, change)));
  });

  function layOut() {
    lines = groups.flatMap((group) => (group.rows.length > 1 && state.open.has(group.key)
      ? [group, ...group.rows.map((row) => ({ key: group.key, rows: [row], member: true }))] : [group]));
    list.draw(lines.length);
  }

  function move(n) {
    state.cursor = Math.max(0, Math.min(lines.length - 1, n));
    list.reveal(state.cursor);
    list.draw();
    drawHeader();
    detail.show();
  }

  const tellKernel = debounce(() => store.ask("shown", { ids: shown.map((row) => row.id) }).catch(() => {}), 150);

  // Decisions do not call this, so a row stays where it is while the auditor works on it.
  function arrange(keepPlace) {
    const at = keepPlace && lines[state.cursor], sign = state.down ? -1 : 1, key = state.sort;
    const order = (a, b) => ((a[key] || "") < (b[key] || "") ? -sign : (a[key] || "") > (b[key] || "") ? sign : 0);
    shown = store.rows.filter(matcher(store.filters)).sort(order);
    const byKey = new Map(), keyOf = grouper(store, state.group);
    for (const row of shown) byKey.get(keyOf(row))?.push(row) ?? byKey.set(keyOf(row), [row]);
    groups = [...byKey].map(([key, rows]) => ({ key, rows }));
    state.picked = new Set(state.picked.size ? shown.map((row) => row.id).filter((id) => state.picked.has(id)) : []);
    layOut();
    drawToolbar();
    move(at ? lines.findIndex((line) => line.rows[0].id === at.rows[0].id && line.member === at.member) : 0);
    tellKernel();
  }

  // Built once for each load, since a list of a thousand tools is slow to make.
  function buildToolbar() {
    const filter = (key, label, options) => [key, select(label, [["", label], ...options], "",
      (value) => store.setFilters({ ...store.filters, [key]: value }))];
    const surfaces = distinct(store.rows.flatMap((row) => row.surfaces));
    menus = [
      filter("severity", "Severity", SEVERITIES),
      filter("status", "Status", ["undecided", ...Object.values(STATUS_KEYS)]),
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
    clear.hidden = Object.keys(store.filters).length === 0;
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
        body.focus({ preventScroll: true });
      },
    }, key, state.sort === key && (state.down ? " ↓" : " ↑"));
    fill(header,
      h("span.shown", null, `${shown.length} of ${store.rows.length - store.summary.resolved} shown`, state.picked.size > 0 && `, ${state.picked.size} selected`),
      h("span.spacer"), ["severity", "tool", "rule", "status"].map(sorter),
      select("Group by", ["cause", "rule", "tool", "nothing"].map((by) => [by, by === "nothing" ? "ungrouped" : `by ${by}`]), state.group, (by) => {
        state.group = by;
        arrange();
        body.focus({ preventScroll: true });
      }));
  }

  const step = (by) => (event) => {
    if (event.shiftKey && lines.length) [state.cursor, state.cursor + by].forEach((n) => lines[n] && pick(lines[n], true));
    move(state.cursor + by);
  };
  const undo = () => store.save("undo", {}, "Undone.");
  const keys = {
    j: step(1), ArrowDown: step(1), k: step(-1), ArrowUp: step(-1), PageDown: step(10), PageUp: step(-10),
    Home: () => move(0), End: () => move(lines.length),
    ArrowRight: () => unfold(lines[state.cursor], true), ArrowLeft: () => unfold(lines[state.cursor], false),
    Enter: () => unfold(lines[state.cursor], !state.open.has(lines[state.cursor]?.key)),
    x: () => lines.length && (pick(lines[state.cursor]), move(state.cursor)),
    n: () => detail.writeNote(), u: undo, "?": () => detail.toggle("help"), "/": () => search.focus(),
    ...Object.fromEntries(SEVERITIES.map((severity, n) => [n, () => decide({ severity })])),
    ...Object.fromEntries(Object.entries(STATUS_KEYS).map(([key, status]) => [key, () => decide({ status })])),
  };

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target === search && ["Enter", "ArrowDown"].includes(event.key)) return body.focus();
    if (event.target.matches("input:not([tabindex]), textarea, select") || (event.key === "Enter" && event.target !== body)) return;
    const action = keys[event.key] || keys[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    body.focus({ preventScroll: true });
    action(event);
  }

  search.oninput = () => store.setFilters({ ...store.filters, search: search.value });
  store.on("load", () => (buildToolbar(), arrange(true)));
  store.on("filters", () => store.summary && arrange());
  store.on("change", () => {
    list.draw();
    detail.show();
  });
  return h("div.findings", { "data-auditkit": "findings", onkeydown },
    h("div.bar.tools", null, search, toolbar, h("span.spacer"),
      button("Add a finding", () => detail.toggle("add")), button("Undo", undo), button("?", keys["?"], { "aria-label": "Help" })),
    h("div.panes", null, h("div.left", null, header, body), detail.node));
}
