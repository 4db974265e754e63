// The auditor's own judgement: added findings, overruled verdicts and rewordings.

const isSaveKey = (event) => (event.ctrlKey || event.metaKey) && event.key === "s";
const NO_TOOL = "Pick a finding of one tool, or a row of the heat map.";

// A text box whose unsaved words outlive a redraw and a reload, under `key`.
function field(store, key, label, value, rows = 2) {
  const input = h("textarea", { rows, value: store.draft(key) ?? value, "aria-label": label });
  const mark = () => input.classList.toggle("ak-unsaved", input.value !== value);
  input.addEventListener("input", () => (store.draft(key, input.value === value ? null : input.value), mark()));
  mark();
  const saved = (text = input.value) => {
    value = text;
    if (input.value === text) store.draft(key, null);
    mark();
  };
  return { input, saved, node: h("label.field", null, h("span", null, visible(label)), input) };
}

function savedText(store, label, was, part, of) {
  const { input, saved, node } = field(store, `${part} ${[of].flat()[0]} ${[of].flat().length}`, label, was, 3);
  const save = async () => {
    const text = input.value, before = was;
    if (text === was) return;
    was = text;
    if (await store.save("reword", { part, text, of, was: before })) saved(text);
    else was = before;
  };
  input.onblur = save;
  input.onkeydown = (event) => void (isSaveKey(event) && save());
  return node;
}

// For a new finding, or with `row` for one that the auditor added before.
function findingForm(store, { row, about = {}, tools = about.own_tools, done }) {
  if (!tools) return h("p.quiet", null, "Pick a finding that an auditor added.");
  const labels = { message: "What is wrong", tools: "Tools, separated by commas; none for the whole server", fix: "What is needed", why: "Why it matters", evidence: "Evidence" };
  const values = { ...about, tools: tools.join(", ") };
  const fields = Object.entries(labels).map(([key, label]) => [key, field(store, `${row?.subject || "new"} ${key}`, label, values[key] || "", key === "tools" ? 1 : 2)]);
  const severity = select("Severity of your finding", SEVERITIES, row?.severity || "P2", () => {}, { "data-stay": "" });
  const close = () => (fields.forEach(([, { saved }]) => saved()), done());
  fields[0][1].input.dataset.first = "";
  const save = async () => {
    const said = Object.fromEntries(fields.map(([key, { input }]) => [key, input.value]));
    Object.assign(said, { tools: said.tools.split(",").map((name) => name.trim()).filter(Boolean), severity: severity.value });
    const was = { ...about, tools, severity: row?.severity };
    const changed = Object.keys(said).filter((key) => String(said[key]) !== String(was[key]));
    const only = (all) => Object.fromEntries(changed.map((key) => [key, all[key]]));
    if (await (row ? store.save("edit_own", { finding: row.id, changes: only(said), was: only(was) }) : store.save("add_finding", { ...said, saying: "your finding" }))) close();
  };
  return [fields.map(([, { node }]) => node), h("div.bar", null, severity, once(row ? "Save" : "Add", save), button("Cancel", close))];
}

function textEditor(store, { row, rows, about }) {
  const ids = rows.filter((member) => member.change !== "resolved").map((member) => member.id);
  return [
    h("p.quiet", null, `Your words replace the draft in the report${ids.length > 1 ? `, on all ${ids.length} findings` : ""}. Empty a box to get the draft back.`),
    ids.length > 0 && [["What is wrong", "message"], ["What is needed", "fix"], ["Why it matters", "why"]]
      .map(([label, part]) => savedText(store, label, about[part], part, ids)),
    savedText(store, "The executive verdict of the whole audit", store.summary.verdict || store.summary.headline, "verdict", ""),
  ];
}

function toolEditor(store, { tool, about }) {
  if (!about.current) return h("p.quiet", null, NO_TOOL);
  const { quality, verdicts } = store.tools.get(tool);
  const choose = (label, options, value, action, args) => {
    const isOwn = about.overruled.includes(label);
    const save = (chosen) => store.save(action, { ...args(chosen), saying: `${label} is ${chosen || "as the rules say"}` });
    return h("label.verdict", null, h("span", null, label, isOwn && h("span.quiet", null, " (set by the auditor)")),
      select(label, [...options, ...(isOwn ? [["", "as the rules say"]] : [])], value, save));
  };
  return [
    h("p.message", null, h("code", null, visible(tool))),
    choose("quality", ["strong", "good", "medium", "thin", "weak"], quality, "set_quality", (chosen) => ({ tool, quality: chosen })),
    savedText(store, "Why this tool matters, for the report", about.tool_why, "tool-why", tool),
    Object.keys(store.principles).map((principle, n) =>
      choose(principle, Object.keys(MARKS), verdicts[n], "overrule", (verdict) => ({ tool, principle, verdict }))),
  ];
}

const EDITORS = { text: textEditor, tool: toolEditor, fix: fixEditor, own: findingForm };
