// The second reader: copy the brief and paste the answer, or send it to a program or an endpoint.

function readerPanel(store) {
  const line = (label, placeholder, props) => h("input.line", { "aria-label": label, placeholder, ...props });
  const labelled = (input) => h("label.pair", null, h("span.quiet", null, input.ariaLabel), input);
  const cost = h("p"), copies = h("div.bar"), result = h("p.result", { role: "status" });
  const context = line("The reader's context, in tokens", "", { type: "number", value: 100000, min: 1000, onchange: () => refresh() });
  const everything = h("input", { type: "checkbox", onchange: () => refresh() });
  const withCode = h("input", { type: "checkbox", onchange: () => refresh() });
  const codeChoice = h("label", null, withCode, " Also the handlers' code, which then leaves this machine with the brief");
  const answer = field(store, "answer", "The answer, as it came", "", 3);
  const name = line("Who answered", "a model");
  const reader = {
    command: line("Command", "reads stdin, and has no tools"),
    endpoint: line("or endpoint", "an OpenAI-compatible address"),
    model: line("Model", ""),
    key_variable: line("Variable with the key", "its name, not the key"),
  };
  const options = () => ({ context: Number(context.value), everything: everything.checked, with_code: withCode.checked });
  const tell = (text, failed) => {
    result.textContent = visible(text);
    result.classList.toggle("ak-failed", Boolean(failed));
    result.scrollIntoView({ block: "nearest" });
  };

  async function refresh() {
    const { told, parts } = await store.ask("brief", options()).catch((error) => ({ told: error.message, parts: [] }));
    // A page that is not served over HTTPS has no clipboard.
    const copy = (text, file) => Promise.resolve().then(() => navigator.clipboard.writeText(text))
      .then(() => tell("Copied. Paste it into a chat."), () => download(file, text));
    const file = (n) => (parts.length > 1 ? `brief-${n + 1}.txt` : "brief.txt");
    cost.textContent = told;
    store.whenStill(() => fill(copies, parts.map((text, n) => [
      button(parts.length > 1 ? `Copy part ${n + 1}` : "Copy the brief", () => copy(text, file(n))),
      button(`Download ${file(n)}`, () => download(file(n), text))])));
  }

  const run = (action, args, after) => async () => {
    try {
      tell(await store.ask(action, args()));
      after?.();
    } catch (error) {
      tell(error.message, true);
    }
    stop.hidden = true;
    await refresh();
  };
  const stop = button("Stop after this part", () => store.ask("stop"), { hidden: "" });
  const check = once("Check the answer", run("propose", () => ({ answer: answer.input.value, reader: name.value }), () => answer.saved((answer.input.value = ""))));
  const send = once("Send the brief", run("read", () => ({ ...options(), ...Object.fromEntries(Object.entries(reader).map(([key, input]) => [key, input.value.trim()])) })));
  store.on("progress", (text) => ((stop.hidden = false), tell(text)));

  const node = h("div.stack", null,
    h("p.quiet", null, "A model finds faults that rules miss. Its claims are checked against the definitions, and count only if you confirm them."),
    cost, h("label", null, everything, " Also the tools that were read before"), codeChoice, copies, answer.node, labelled(name), h("div.bar", null, check), result,
    h("details", null, h("summary", null, "Send it from here"), h("div.stack", null, Object.values(reader).map(labelled), h("div.bar", null, send, stop))),
    h("details", null, h("summary", null, "Split a long brief"), labelled(context)));
  return { open: () => ((codeChoice.hidden = !store.summary.has_code), (withCode.checked = false), refresh(), node) };
}
