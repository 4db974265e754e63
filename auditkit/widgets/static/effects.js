// The Effects view: one row a tool, in which the auditor agrees with our draft of what it does, or corrects it.

const EFFECT_KEYS = { r: "reads", w: "writes", d: "destroys", e: "runs" };
const EFFECT_ORDER = ["unknown", "runs", "destroys", "writes", "reads"];
const GROUNDS = { auditor: "stated", reader: "a reader, confirmed", code: "from its code", words: "from its words", mark: "from its mark" };

function effectsTable(store) {
  const body = h("div.list", { tabindex: 0, role: "listbox", "aria-label": "Effects" });
  const search = h("input.search", { type: "search", placeholder: "Search  /", "aria-label": "Search the tools", oninput: () => arrange() });
  const filter = select("Effect", [["", "Effect"], "not stated", ...EFFECT_ORDER], "", () => arrange());
  const header = h("div.bar.header"), words = h("div.effect-words");
  let byName = new Map(), names = [], cursor = 0, asked = 0;
  const shown = () => names.map((name) => byName.get(name)).filter(Boolean);
  const isStated = (row) => row.ground === "auditor";

  // With no `effect`, each tool gets the one that is shown. The rows shown are a group, so a stated one is left alone.
  function state(rows, effect, group) {
    const known = effect === undefined ? rows.filter((row) => row.does !== "unknown") : rows;
    if (!known.length) return store.emit("status", "Nothing changed: there is no draft to agree with. Press r, w, d or e.");
    const target = aim(known, { group, topic: "effect" }), drafts = Object.fromEntries(known.map((row) => [row.id, row.does]));
    if (effect === undefined) store.save(group ? "our drafts" : known[0].does, "agree", { shown: drafts }, target);
    else store.save(effect || "our draft", "set_effect", { effect }, target);
    return true;
  }

  const list = virtualList(body, 46, (n) => {
    const row = byName.get(names[n]);
    if (!row) return h("div.row", null, h("span.quiet", null, `${visible(names[n])} is no longer offered`));
    const choice = ([key, effect]) => h(`button.button${effect === row.does && !isStated(row) ? ".drafted" : ""}`,
      { type: "button", tabindex: -1, title: `${store.effects[effect]} Key: ${key}`, "aria-pressed": String(effect === row.does && isStated(row)), onclick: () => state([row], effect) }, effect);
    return h("div.row", { role: "option", "aria-current": n === cursor, onclick: () => (move(n), body.focus({ preventScroll: true })) },
      h("div.what", null,
        h("div", null, h("code", null, visible(row.id)), " ", visible(row.description.slice(0, 300))),
        h("div.quiet", null, row.proposed && h("span.reader", null, "reader"), visible(row.parameters.join(", ")) || "no parameters")),
      h(`div.state${isStated(row) ? "" : ".undecided"}`, null, h("div", null, h("b", null, row.does)),
        h("div", null, row.stale ? `stale: was ${row.stale}` : row.does !== "unknown" && GROUNDS[row.ground])),
      h("span.choices", null, Object.entries(EFFECT_KEYS).map(choice)));
  });

  function draw() {
    const row = byName.get(names[cursor]), all = [...byName.values()];
    list.draw(names.length);
    fill(header, h("span", null, `${all.filter(isStated).length} of ${count(all.length, "tool")} stated`), h("span.spacer"),
      h("span.quiet", null, "a agree · r reads · w writes · d destroys · e runs · o take back · with Shift, for the rows shown"));
    fill(words, row && [row.proposed && h("p", null, h("span.reader", null, "reader"), prose(row.proposed)),
      row.evidence && h("p.quiet", null, "Our draft rests on: ", prose(row.evidence)), visible(row.description.slice(0, 20000))]);
  }

  function move(n) {
    cursor = Math.max(0, Math.min(names.length - 1, n));
    list.draw(names.length);
    list.reveal(cursor);
    draw();
  }

  // Only a filter calls this, so a row keeps its place while the auditor works down the list.
  function arrange() {
    const wanted = searchable(search.value).split(/\s+/);
    const matches = (row) => (filter.value === "not stated" ? !isStated(row) : !filter.value || row.does === filter.value)
      && wanted.every((word) => searchable(`${row.id} ${row.description} ${row.parameters}`).includes(word));
    names = [...byName.values()].filter(matches).sort((a, b) => EFFECT_ORDER.indexOf(a.does) - EFFECT_ORDER.indexOf(b.does)).map((row) => row.id);
    move(0);
  }

  const refresh = debounce(async () => {
    const turn = ++asked, rows = await store.ask("effects").catch((error) => store.emit("status", error.message, true));
    if (!rows || turn !== asked) return;
    const before = byName;
    byName = new Map(rows.map((row) => [row.id, row]));
    if (!before.size) return arrange();
    if (!filter.value && !search.value) names.push(...[...byName.keys()].filter((name) => !names.includes(name)));
    store.whenStill(draw);
  }, 60);

  const key = (effect) => (event) => {
    const row = byName.get(names[cursor]);
    if (event.repeat) return; // a key that is held down must not run through tools that nobody has read
    if (event.shiftKey) state(shown(), effect, true);
    else if (row && state([row], effect)) move(cursor + 1);
  };
  const step = (by) => () => move(cursor + by);
  const keys = {
    j: step(1), ArrowDown: step(1), k: step(-1), ArrowUp: step(-1), PageDown: step(10), PageUp: step(-10), Home: () => move(0), End: () => move(names.length),
    a: key(), o: key(""), ...Object.fromEntries(Object.entries(EFFECT_KEYS).map(([letter, effect]) => [letter, key(effect)])),
    "/": () => search.focus(), n: () => search.focus(), // there are no notes here, and typed words must not run as keys
  };

  const node = h("div.effects", null,
    h("div.bar", null, search, filter, h("span.spacer"), button("Agree with the rows shown", () => state(shown(), undefined, true))),
    h("div.left", null, header, body, words));
  store.on("load change", () => node.hidden || refresh());

  function show(isShown) {
    node.hidden = !isShown;
    byName = new Map();
    names = [];
    move(0);
    if (isShown) refresh();
  }

  return { node, keys, show, focus: () => body.focus({ preventScroll: true }) };
}
