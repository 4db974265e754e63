// New words for a tool: trying the auditor's, and showing a reader's.

const PARTS = { annotations: "Annotations", inputSchema: "Input schema", outputSchema: "Output schema" };

function trialView({ verdicts, tokens, routing, mended, introduced }, ...buttons) {
  const moved = Object.entries(verdicts).filter(([, [was, now]]) => was !== now), extra = tokens.after - tokens.before;
  return [
    h("div.bar", null, h("b", null, `${tokens.before} → ${tokens.after} tokens (${extra < 0 ? "" : "+"}${extra}${tokens.exact ? "" : ", estimated"})`),
      h("span.spacer"), buttons),
    h("div", null, `Fixes ${count(mended.length, "finding")}.`, routing && ` Routing, top 1: ${routing.before} → ${routing.after} of ${routing.prompts}.`),
    h("div.bar", null, moved.map(([principle, [, now]]) => h(`span.moved.${now}`, null, `${MARKS[now]} ${principle}`))),
    introduced.map((message) => h("div.caveat", null, "New: ", prose(message))),
  ];
}

function fixEditor(store, { tool, about }) {
  if (!about.current) return h("p.quiet", null, NO_TOOL);
  const { draft, current } = about, outcome = h("div.outcome");
  const box = (key, label, value, rows) => field(store, `rewrite ${tool} ${key}`, label, value, rows);
  const description = box("", "Description", draft.description, 4);
  const drafted = (name) => draft.parameters[name] !== current.parameters[name];
  const parameters = Object.entries(draft.parameters).sort(([a], [b]) => drafted(b) - drafted(a)).map(([name, text]) => [name, box(`.${name}`, name, text)]);
  for (const [name, { node }] of parameters) if (drafted(name)) node.firstChild.append(h("i", null, " changed"));
  const parts = Object.entries(PARTS).map(([key, label]) => [key, box(key, `${label}, as JSON`, about.parts[key], 3)]);
  const drop = h("input", { type: "checkbox", checked: draft.drop_unused });
  for (const [name, { node }] of parameters) if (about.shared[name] > 0) node.firstChild.append(` (the same in ${count(about.shared[name], "other tool")})`);
  const share = h("input", { type: "checkbox" });
  const values = (fields) => Object.fromEntries(fields.map(([name, { input }]) => [name, input.value]));
  const edit = () => ({ description: description.input.value, parameters: values(parameters), drop_unused: drop.checked, shared: share.checked, ...values(parts) });
  const keep = once("Keep for the report", async () => {
    if (await store.save("keep_fix", { tool, edit: edit(), stamp: about.stamp })) [["", description], ...parameters, ...parts].forEach(([, { saved }]) => saved());
  });
  const tryIt = debounce(async () => {
    const shown = await store.ask("try_fix", { tool, edit: edit() }).then((trial) => trialView(trial, keep), (error) => visible(error.message));
    store.whenStill(() => fill(outcome, shown));
  }, 120);
  tryIt();
  return h("div", { oninput: tryIt }, outcome, h("p.message", null, h("code", null, visible(tool))), description.node,
    draft.drop_unused && h("label", null, drop, " Drop the unused $defs"),
    Object.keys(about.shared).length > 0 && h("label.field", null, share, " Give a shared parameter's new words to each tool that has it"),
    [...parameters, ...parts].map(([, { node }]) => node));
}

function rewriteView(store, tool, { current, rewrite: { edit, questions } }) {
  const outcome = h("div.outcome");
  const pairs = [["Description", current.description, edit.description], ...Object.entries(edit.parameters).map(([name, text]) => [name, current.parameters[name], text])];
  store.ask("try_fix", { tool, edit }).then((trial) => fill(outcome, trialView(trial)), () => {});
  return [outcome,
    pairs.filter(([, was, now]) => was !== now).map(([label, was, now]) =>
      h("div.diff", null, h("span.quiet", null, visible(label)), was && h("del", null, visible(was)), h("ins", null, visible(now)))),
    questions.length > 0 && [h("b", null, "Questions for the owner"), h("ul", null, questions.map((question) => h("li", null, prose(question))))]];
}
