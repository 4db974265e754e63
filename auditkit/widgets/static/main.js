// Puts the parts together.

function exportBar(store) {
  const preview = h("div.preview");
  const attempt = (action) => () => action().catch((error) => store.emit("status", error.message, true));
  const code = h("input.line", { placeholder: "Folder of the server's code, for a patch", "aria-label": "Folder of the server's code" });
  let surface;

  // A download exports again, so that it holds each decision made since the page was shown.
  async function show(action, args, more) {
    store.emit("status", "Working…");
    const { path, files, html } = await store.ask(action, args());
    const page = h("div.page", { tabindex: 0 });
    page.innerHTML = html; // rendered in the kernel with all HTML escaped
    const save = (name) => button(`Download ${name}`, attempt(async () => download(name, (await show(action, args, more))[name])));
    store.emit("status", `Written to ${path}.`);
    fill(preview, h("div.bar", null, Object.keys(files).map(save), more?.(), button("Close", () => fill(preview))), page);
    return files;
  }
  const showFix = attempt(() => show("fix", () => ({ surface: surface ?? store.surfaces[0], code: code.value }), () => [
    store.surfaces.length > 1 && select("Surface to fix", store.surfaces, surface ?? store.surfaces[0], (name) => ((surface = name), showFix())),
    code, button("Search the code", showFix)]));
  const downloadFolder = async () => {
    const { name, data } = await store.ask("download");
    download(name, Uint8Array.from(atob(data), (c) => c.charCodeAt(0)));
  };
  return h("div", null, h("div.bar", null,
    button("Export the audit spec", attempt(() => show("export", () => ({})))),
    button("Export a summary", attempt(() => show("export", () => ({ summary: true })))),
    button("Make the fix", showFix),
    button("Download the audit folder", attempt(downloadFolder))), preview);
}

// A failure also floats over the page, since the status line may be scrolled out of sight.
function statusLine(store) {
  const line = h("div.status", { role: "status" }, `Waiting for the kernel. ${RESTARTED}`);
  const alert = h("div.alert", { popover: "manual", role: "alert", title: "Click to close", onclick: () => alert.hidePopover() });
  store.on("status", (text, failed) => {
    line.textContent = line.title = visible(text);
    line.classList.toggle("ak-failed", Boolean(failed));
    alert.textContent = failed ? visible(text) : "";
    if (alert.isConnected) alert.togglePopover?.(Boolean(failed));
  });
  return [line, alert];
}

function render({ model, el }) {
  const store = new Store(model), has = (part) => model.get("parts").includes(part);
  const status = statusLine(store), table = has("findings") && findingsTable(store, status);
  const root = h("div.workbench", { tabindex: -1 }, has("overview") && overview(store), table ? table.node : status, has("export") && exportBar(store));
  const closed = new AbortController(), { signal } = closed;
  const typesIn = (node) => node?.matches?.("input:not([tabindex]), textarea, select");
  const takeKeys = () => (table ? table.focus() : root.focus({ preventScroll: true }));

  // JupyterLab would take "x" for "cut this cell", so keys stop here, and the focus never drifts out to the cell.
  root.addEventListener("keydown", (event) => {
    const handled = table && table.onkeydown(event);
    if (handled || (!["Tab", "Escape"].includes(event.key) && !event.ctrlKey && !event.metaKey)) event.stopPropagation();
  });
  root.addEventListener("click", (event) => {
    const pressedByKey = event.detail === 0 && root.contains(document.activeElement);
    const isReading = event.target.closest(".ak-page") || String(getSelection());
    if (!typesIn(document.activeElement) && !pressedByKey && !isReading) takeKeys();
  });
  root.addEventListener("change", (event) => event.target.matches("select:not([data-stay])") && takeKeys());
  root.addEventListener("pointerdown", (event) => event.button === 0 && !event.target.matches("select, .ak-list, .ak-heat-body") && store.hold());
  for (const end of ["pointerup", "pointercancel", "blur"]) {
    addEventListener(end, (event) => (end !== "blur" || event.target === window) && setTimeout(() => store.release()), { signal, capture: true });
  }

  el.append(root);
  store.load().then(
    () => store.emit("status", table ? "Click a finding, then use the keys. Press ? for help." : ""),
    (error) => store.emit("status", error.message, true));
  return () => {
    closed.abort();
    store.close();
  };
}

export default { render };
