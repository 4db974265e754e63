// The auditor's own judgement: added findings, overruled verdicts, rewordings, and trying a fix.

function field(label, value, rows = 2) {
  const input = h("textarea", { rows, value, "aria-label": label });
  return { input, node: h("label.field", null, h("span", null, visible(label)), input) };
}

function savedText(store, label, value, part, of) {
  const { input, node } = field(label, value, 3);
  input.onchange = () => store.save("reword", { part, text: input.value, of }, "Saved. It is in the next export.");
  return node;
}

function addForm(store, selected, done) {
  const [message, fix, why, evidence] = ["What is wrong", "What is needed", "Why it matters", "Evidence"].map((label) => field(label, ""));
  const tools = field("Tools, separated by commas; none for the whole server", selected.length < 6 ? selected.join(", ") : "", 1);
  const severity = select("Severity of the new finding", SEVERITIES, "P2", () => {});
  message.input.dataset.first = "";
  const add = async () => {
    const texts = Object.fromEntries(Object.entries({ message, fix, why, evidence }).map(([key, { input }]) => [key, input.value]));
    const names = tools.input.value.split(",").map((name) => name.trim()).filter(Boolean);
    if (await store.save("add_finding", { ...texts, tools: names, severity: severity.value }, "Saved: your finding.")) done();
  };
  return [message.node, tools.node, fix.node, why.node, evidence.node, h("div.bar", null, severity, button("Add", add), button("Cancel", done))];
}

function textEditor(store, { row, about }) {
  return [
    h("p.quiet", null, "Your words replace the draft in the report. Empty a box to get the draft back."),
    row && [["What is wrong", row.message, "message"], ["What is needed", about.fix, "fix"], ["Why it matters", about.why, "why"]]
      .map(([label, text, part]) => savedText(store, label, text, part, row.id)),
    savedText(store, "The executive verdict of the whole audit", store.summary.verdict, "verdict", ""),
  ];
}

const NO_TOOL = "Pick a finding of one tool, or a row of the heat map.";

function toolEditor(store, { tool, about }) {
  if (!about.current) return h("p.quiet", null, NO_TOOL);
  const { quality, verdicts } = store.tools.get(tool);
  const choose = (label, options, value, action, args) => h("label.verdict", null, label,
    select(label, options, value, (chosen) => store.save(action, args(chosen), `Saved: ${label} is ${chosen}.`)));
  return [
    h("p.message", null, h("code", null, visible(tool))),
    choose("quality", ["strong", "good", "medium", "thin", "weak"], quality, "set_quality", (chosen) => ({ tool, quality: chosen })),
    savedText(store, "Why this tool matters, for the report", about.tool_why, "tool-why", tool),
    Object.keys(store.principles).map((principle, n) =>
      choose(principle, Object.keys(MARKS), verdicts[n], "overrule", (verdict) => ({ tool, principle, verdict }))),
  ];
}

function fixEditor(store, { tool, about }) {
  if (!about.current) return h("p.quiet", null, NO_TOOL);
  const { draft, current } = about, outcome = h("div.outcome");
  const description = field("Description", draft.description, 4);
  const drafted = (name) => draft.parameters[name] !== current.parameters[name];
  const parameters = Object.entries(draft.parameters).sort(([a], [b]) => drafted(b) - drafted(a)).map(([name, text]) => [name, field(name, text)]);
  for (const [name, { node }] of parameters) if (drafted(name)) node.firstChild.append(h("i", null, " changed"));
  const drop = h("input", { type: "checkbox", checked: draft.drop_unused });
  const edit = () => ({
    description: description.input.value,
    parameters: Object.fromEntries(parameters.map(([name, { input }]) => [name, input.value])),
    drop_unused: drop.checked,
  });
  const attempt = async () => {
    const { verdicts, tokens, routing, mended, introduced } = await store.ask("try_fix", { tool, edit: edit() });
    const moved = Object.entries(verdicts).filter(([, [was, now]]) => was !== now), extra = tokens.after - tokens.before;
    fill(outcome,
      h("div.bar", null, h("b", null, `${tokens.before} → ${tokens.after} tokens (${extra < 0 ? "" : "+"}${extra}${tokens.exact ? "" : ", estimated"})`),
        h("span.spacer"), keep),
      h("div", null, `Fixes ${count(mended.length, "finding")}.`, routing && ` Routing, top 1: ${routing.before} → ${routing.after} of ${routing.prompts}.`),
      h("div.bar", null, moved.map(([principle, [, now]]) => h(`span.moved.${now}`, null, `${MARKS[now]} ${principle}`))),
      introduced.map((message) => h("div.caveat", null, "New: ", prose(message))));
  };
  const keep = button("Keep for the report", () => store.save("try_fix", { tool, edit: edit(), keep: true }, "Saved: the rewrite."));
  const tryIt = debounce(() => attempt().catch((error) => fill(outcome, error.message)), 120);
  tryIt();
  return h("div", { oninput: tryIt }, outcome, h("p.message", null, h("code", null, visible(tool))), description.node,
    draft.drop_unused && h("label", null, drop, " Drop the unused $defs"), parameters.map(([, { node }]) => node));
}

const EDITORS = { text: textEditor, tool: toolEditor, fix: fixEditor };
