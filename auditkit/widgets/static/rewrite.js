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

// A tick that outlives a redraw, as typed words do.
function tick(store, key, label, checked) {
  const input = h("input", { type: "checkbox", checked: (store.draft(key) ?? String(checked)) === "true", onchange: () => store.draft(key, String(input.checked)) });
  return { input, node: h("label.field", null, input, ` ${label}`) };
}

// The input schema holds the words of each parameter. A parameter's box shows them, and counts only once it is typed in.
function fixEditor(store, { tool, about }) {
  if (!about.current) return h("p.quiet", null, NO_TOOL);
  const { draft, current, kept } = about, outcome = h("div.outcome"), parameterList = h("div");
  const key = (name) => `rewrite ${tool} ${name}`, target = aimAtTopic("rewrite", tool, about.stamps.rewrite);
  const description = field(store, key(""), "Description", draft.description, 4);
  const parts = Object.entries(PARTS).map(([name, label]) => [name, field(store, key(name), `${label}, as JSON`, about.parts[name], 3)]);
  const drop = tick(store, key("drop"), "Drop the unused $defs", draft.drop_unused);
  const share = tick(store, key("share"), "Give a shared parameter's new words to each tool that has it", false);
  const parameters = new Map();

  function showParameters(texts) {
    const isDrafted = (name) => texts[name] !== current.parameters[name];
    for (const name of Object.keys(texts).filter((one) => !parameters.has(one)).sort((a, b) => isDrafted(b) - isDrafted(a))) {
      const box = field(store, key(`.${name}`), name, texts[name]);
      box.node.firstChild.append(about.shared[name] > 0 ? ` (the same in ${count(about.shared[name], "other tool")})` : "", (box.remark = h("i")));
      parameters.set(name, box);
      parameterList.append(box.node);
    }
    for (const [name, box] of parameters) {
      if (name in texts && !box.isChanged() && box.input.value !== texts[name]) box.saved((box.input.value = texts[name]));
      box.node.hidden = !(name in texts) && !box.isChanged();
      box.remark.textContent = !(name in texts) ? " is not in the schema, and is left out" : isDrafted(name) ? " changed" : "";
    }
  }

  const values = (fields) => Object.fromEntries(fields.map(([name, { input }]) => [name, input.value]));
  const edit = () => ({
    description: description.input.value, parameters: values([...parameters].filter(([, box]) => box.isChanged())),
    drop_unused: drop.input.checked, shared: share.input.checked, ...values(parts),
  });
  const finish = (saying, action, args) => async () => {
    if (!(await store.save(saying, action, args(), target))) return;
    for (const [, box] of [["", description], ...parameters, ...parts]) box.saved();
    store.draft(key("drop"), null);
  };
  const keep = once("Keep for the report", finish(`the rewrite of ${tool}`, "keep_fix", () => ({ edit: edit() })));
  const withdraw = kept && once("Withdraw", finish(`the rewrite of ${tool} is withdrawn`, "withdraw", () => ({ statement: kept.id })));
  const tryIt = debounce(async () => {
    const tried = edit(), trial = await store.ask("try_fix", { tool, edit: tried }).catch((error) => error);
    store.whenStill(() => {
      if (trial.edit && JSON.stringify(tried) === JSON.stringify(edit())) showParameters(trial.edit.parameters);
      fill(outcome, trial.edit ? trialView(trial, keep) : visible(trial.message));
    });
  }, 120);
  showParameters(draft.parameters);
  tryIt();
  return h("div", { oninput: tryIt }, outcome, h("p.message", null, h("code", null, visible(tool))),
    kept && h(kept.stale ? "p.caveat" : "p.quiet", null,
      kept.stale ? "The tool has changed since this rewrite. Adjust it and keep it, or " : "This rewrite is kept for the report. ", withdraw),
    description.node, draft.drop_unused && drop.node, Object.keys(about.shared).length > 0 && share.node,
    parameterList, parts.map(([, { node }]) => node));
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
