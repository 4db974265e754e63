// The auditor's own judgement: added findings, overruled verdicts and rewordings.

const isSaveKey = (event) => (event.ctrlKey || event.metaKey) && event.key === "s";
const NO_TOOL = "Pick a finding of one tool, or a row of the heat map.";

// A text box whose unsaved words outlive a redraw and a reload, under `key` if it has one.
function field(store, key, label, value, rows = 2) {
  const input = h("textarea", { rows, value: (key && store.draft(key)) ?? value, "aria-label": label });
  const isChanged = () => input.value !== value;
  const mark = () => input.classList.toggle("ak-unsaved", isChanged());
  input.addEventListener("input", () => (key && store.draft(key, isChanged() ? input.value : null), mark()));
  mark();
  const saved = (text = input.value) => {
    value = text;
    if (key && !isChanged()) store.draft(key, null);
    mark();
  };
  return { input, saved, isChanged, node: h("label.field", null, h("span", null, visible(label)), input) };
}

function savedText(store, label, was, args, target, placeholder = "") {
  const { input, saved, isChanged, node } = field(store, `${args.part} ${target.rows[0].id} ${target.rows.length}`, label, was, 3);
  const save = async () => {
    const text = input.value, before = was;
    if (text === was) return;
    was = text;
    if (await store.save(text.trim() ? "your words" : "the draft is back", "reword", { ...args, text }, target)) saved(text);
    else was = before;
  };
  Object.assign(input, { placeholder, onblur: save, onkeydown: (event) => void (isSaveKey(event) && save()) });
  return [node, was && isChanged() && h("p.quiet", null, "Not saved yet. It would replace: ", visible(was))];
}

// For a new finding, or with `row` for one that the auditor added before.
function findingForm(store, { row, about = {}, tools = about.own_tools, done }) {
  if (!tools) return h("p.quiet", null, "Pick a finding that an auditor added.");
  const labels = { message: "What is wrong", tools: "Tools, separated by commas; none for the whole server", fix: "What is needed", why: "Why it matters", evidence: "Evidence" };
  const values = { ...about, tools: tools.join(", ") };
  // The words of a form that was left come back. Its tools do not: they are those that are picked now.
  const draftKey = (key) => (key === "tools" ? null : `${row?.subject || "new"} ${key}`);
  const fields = Object.entries(labels).map(([key, label]) => [key, field(store, draftKey(key), label, values[key] || "", key === "tools" ? 1 : 2)]);
  const severity = select("Severity of your finding", SEVERITIES, row?.severity || "P2", () => {}, { "data-stay": "" });
  const target = aim(row ? store.rows.filter((other) => other.added_in === row.added_in) : []);
  const close = (step) => (fields.forEach(([, { saved }]) => saved()), done(step));
  fields[0][1].input.dataset.first = "";
  const save = async () => {
    const said = Object.fromEntries(fields.filter(([, box]) => !row || box.isChanged()).map(([key, { input }]) => [key, input.value]));
    if ("tools" in said) said.tools = said.tools.split(",").map((name) => name.trim()).filter(Boolean);
    if (severity.value !== row?.severity) said.severity = severity.value;
    const step = await store.save("your finding", row ? "edit_finding" : "add_finding", row ? { finding: row.id, ...said } : said, target);
    if (step) close(step);
  };
  return [target.rows.length > 1 && h("p.quiet", null, `What you change here holds for all ${target.rows.length} tools of this finding.`),
    fields.map(([, { node }]) => node), h("div.bar", null, severity, once(row ? "Save" : "Add", save), button("Cancel", () => close()))];
}

// Where the texts of several findings differ, the box starts empty: those of the first would be wrong for the rest.
function textEditor(store, { target, about }) {
  const reached = target.rows.some((row) => row.change === "resolved") ? 0 : store.reached(target).length, left = target.rows.length - reached;
  const box = ([label, part]) => (about.differing.includes(part)
    ? savedText(store, label, "", { part }, target, `These ${reached} differ. Words here replace them all.`)
    : savedText(store, label, about[part], { part }, target));
  const { verdict, headline } = store.summary;
  return [
    h("p.quiet", null, `Your words replace the draft in the report${reached > 1 ? `, on ${reached} findings` : ""}. Empty a box to get the draft back.`,
      target.group && left > 0 && ` The ${left} decided earlier keep theirs, unless you select them with x.`),
    reached > 0 && [["What is wrong", "message"], ["What is needed", "fix"], ["Why it matters", "why"]].map(box),
    savedText(store, "The executive verdict of the whole audit", verdict.text || headline, { part: "verdict" }, aimAtTopic("verdict", "", verdict.stamp)),
  ];
}

function toolEditor(store, { tool, about }) {
  if (!about.current) return h("p.quiet", null, NO_TOOL);
  const { quality, verdicts } = store.tools.get(tool), target = (topic) => aimAtTopic(topic, tool, about.stamps[topic]);
  const choose = (topic, options, value, action, args) => {
    const isOwn = about.overruled.includes(topic);
    const save = (chosen) => store.save(`${topic} is ${chosen || "as the rules say"}`, action, args(chosen), target(topic));
    return h("label.verdict", null, h("span", null, topic, isOwn && h("span.quiet", null, " (set by the auditor)")),
      select(topic, [...options, ...(isOwn ? [["", "as the rules say"]] : [])], value, save));
  };
  return [
    h("p.message", null, h("code", null, visible(tool))),
    handlerView(about),
    choose("quality", ["strong", "good", "medium", "thin", "weak"], quality, "set_quality", (chosen) => ({ tool, quality: chosen })),
    savedText(store, "Why this tool matters, for the report", about.tool_why, { part: "tool-why", of: tool }, target("tool-why")),
    Object.keys(store.principles).map((principle, n) =>
      choose(principle, Object.keys(MARKS), verdicts[n], "overrule", (verdict) => ({ tool, principle, verdict }))),
  ];
}

const EDITORS = { text: textEditor, tool: toolEditor, fix: fixEditor, own: findingForm };
