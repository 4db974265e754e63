// Puts the parts together.

function exportBar(store) {
  const preview = h("div.preview");
  const attempt = (action) => () => action().catch((error) => store.emit("status", error.message, true));
  const exportSpec = async () => {
    const { path, text, html } = await store.ask("export");
    const page = h("div.page", { tabindex: 0 });
    page.innerHTML = html; // rendered in the kernel with all HTML escaped
    store.emit("status", `Written to ${path}.`);
    fill(preview, h("div.bar", null, button("Download audit-spec.md", () => download("audit-spec.md", text)), button("Close", () => fill(preview))), page);
  };
  const downloadFolder = async () => {
    const { name, data } = await store.ask("download");
    download(name, Uint8Array.from(atob(data), (c) => c.charCodeAt(0)));
  };
  return { buttons: [button("Export the audit spec", attempt(exportSpec)), button("Download the audit folder", attempt(downloadFolder))], preview };
}

function render({ model, el }) {
  const store = new Store(model), has = (part) => model.get("parts").includes(part);
  const status = h("span.status", { role: "status" }, "Waiting for the kernel. If it was restarted, run this cell again.");
  const exporter = has("export") && exportBar(store);
  const root = h("div.workbench", null, has("overview") && overview(store), has("findings") && findingsTable(store),
    h("div.bar", null, status, exporter.buttons), exporter.preview);
  // JupyterLab would take "a" for "insert a cell".
  root.addEventListener("keydown", (event) => {
    if (!["Tab", "Escape"].includes(event.key) && !event.ctrlKey && !event.metaKey) event.stopPropagation();
  });
  store.on("status", (text, failed) => {
    status.textContent = visible(text);
    status.classList.toggle("ak-failed", Boolean(failed));
  });
  el.append(root);
  store.load().then(
    () => store.emit("status", has("findings") ? "Click a finding, then use the keys. Press ? for help." : ""),
    (error) => store.emit("status", error.message, true));
  return () => store.close();
}

export default { render };
