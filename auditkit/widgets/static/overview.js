// The verdict, the counts, and the heat map of tools by principle.

const MARKS = { pass: "✓", fail: "✗", na: "·", unknown: "?" };
const MEANINGS = { pass: "pass", fail: "fail", na: "does not apply", unknown: "not decided" };

function overview(store) {
  const head = h("div.summary");
  const caption = h("summary");
  const columns = h("div.heat-head");
  const body = h("div.heat-body");
  const toggle = (next) => {
    const same = JSON.stringify(next) === JSON.stringify(store.filters);
    store.setFilters(same ? {} : next);
  };
  let tools = [];

  const list = virtualList(body, 22, (n) => {
    const { name, quality, verdicts } = store.tools.get(tools[n]);
    const cell = (principle, column) => h(`span.cell.${verdicts[column]}`, {
      title: `${name}, ${principle}: ${MEANINGS[verdicts[column]]}`,
      onclick: () => toggle({ tool: name, principle, confidence: "all" }),
    }, MARKS[verdicts[column]]);
    return h("div.heat-row", { "aria-current": store.filters.tool === name },
      h("span.heat-name", { title: name, onclick: () => toggle({ tool: name }) }, visible(name)),
      h("span.heat-quality", null, quality),
      Object.keys(store.principles).map(cell));
  });

  function draw() {
    const { name, headline, verdict, counts, decided, total, hidden, waiting, resolved, caveats, stale, replacements } = store.summary;
    const chip = (label, filters) => button(label, () => toggle(filters));
    const staleLine = ({ id, text, words, can_reaffirm, stamp }) => {
      const act = (label, action, saying) => once(label, () => store.save(saying, action, {}, aimAtTopic("stale", id, stamp)));
      return h("li", null, prose(text), words && h("q", null, visible(words)), " ",
        can_reaffirm && act("Reaffirm", "reaffirm", "it still holds"), " ", act("Withdraw", "withdraw", "it is withdrawn"));
    };
    const replacementLine = ({ id, old, text, tools, stamp }) => h("li", null,
      "The fix replaces", h("q", null, visible(old)), " with", h("q", null, visible(text)),
      tools ? ` in ${count(tools, "tool")}. ` : ", but no description has those words now. ",
      once("Withdraw", () => store.save("the replacement is withdrawn", "withdraw", { statement: id }, aimAtTopic("replace", old, stamp))));
    const disputed = store.rows.filter(STATES.disputed).length;
    // The auditor's own verdict is rendered in the kernel, with all HTML escaped.
    const said = verdict.text ? Object.assign(h("div.passage"), { innerHTML: verdict.html }) : prose(headline);
    fill(head,
      h("div.headline", null, h("b", null, visible(name)), " ", said),
      h("div.bar", null,
        SEVERITIES.map((severity) => chip([badge(severity), ` ${counts[severity]}`], { severity, status: "to fix" })),
        waiting > 0 && chip(`${waiting} proposed`, { status: "proposed" }),
        disputed > 0 && chip(`${disputed} disputed`, { status: "disputed" }),
        hidden > 0 && chip(`${hidden} hidden`, { confidence: "low", status: "undecided" }),
        resolved > 0 && chip(`${resolved} fixed`, { change: "resolved" }),
        h("span.spacer"),
        h("progress", { max: total || 1, value: decided }),
        h("span", null, `${decided} of ${total} decided`)),
      caveats.map((caveat) => h("p.caveat", null, "⚠ ", prose(caveat))),
      stale.length + replacements.length > 0 && h("ul.stale", null, stale.map(staleLine), replacements.map(replacementLine)));
    fill(columns,
      h("span.legend", null, Object.keys(MARKS).map((v) => h("span", null, h(`span.cell.${v}`, null, MARKS[v]), MEANINGS[v]))),
      Object.entries(store.principles).map(([principle, text], n) => h("span.heat-column", null,
        h("span", { title: `${n + 1}. ${text}`, "aria-current": store.filters.principle === principle, onclick: () => toggle({ principle }) }, principle))));
    tools = [...store.tools.keys()];
    fill(caption, `${count(tools.length, "tool")} by principle`, tools.length > 8 && " (scroll for more)");
    list.draw(tools.length);
  }

  store.on("load change filters", () => store.summary && draw());
  return h("div.overview", null, head,
    h("details", { open: "", ontoggle: () => list.draw() }, caption, columns, body));
}
