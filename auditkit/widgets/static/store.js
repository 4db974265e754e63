// The browser's copy of the audit, and the line to the kernel. The copy changes only when the kernel says so.

const SEVERITIES = ["P0", "P1", "P2", "P3"];
const STATUS_KEYS = { c: "confirmed", a: "accepted", f: "false-positive", o: "open" };
const PATIENCE_MS = 4000;
const RESTARTED = "If it was restarted, choose Run All Cells in the Run menu.";
const newId = () => Math.random().toString(36).slice(2);

class Store {
  view = newId();
  rows = [];
  byId = new Map();
  tools = new Map();
  waiting = new Map();
  listeners = {};
  held = null;

  constructor(model) {
    this.model = model;
    this.onMessage = (_, [buffer]) => this.receive(JSON.parse(new TextDecoder().decode(buffer)));
    this.onFilters = () => this.emit("filters");
    model.on("msg:custom", this.onMessage);
    model.on("change:filters", this.onFilters);
  }

  close() {
    this.model.off("msg:custom", this.onMessage);
    this.model.off("change:filters", this.onFilters);
    this.ask("close").catch(() => {});
  }

  on(events, listener) {
    for (const event of events.split(" ")) (this.listeners[event] ??= []).push(listener);
  }

  emit(event, ...details) {
    this.whenStill(() => (this.listeners[event] || []).forEach((listener) => listener(...details)));
  }

  // A click is lost if its target is drawn again between press and release, so drawing waits for the release.
  hold() {
    this.held ??= [];
  }

  release() {
    const held = this.held || [];
    this.held = null;
    held.forEach((action) => action());
  }

  whenStill(action) {
    if (this.held) this.held.push(action);
    else action();
  }

  get filters() {
    return this.model.get("filters");
  }

  setFilters(filters) {
    this.model.set("filters", Object.fromEntries(Object.entries(filters).filter(([, value]) => value)));
    this.model.save_changes();
  }

  ask(action, args = {}) {
    return new Promise((resolve, reject) => {
      const id = newId();
      this.waiting.set(id, { resolve, reject });
      try {
        this.model.send({ id, view: this.view, action, arguments: args });
      } catch {
        reject(new Error(`The kernel is gone. ${RESTARTED}`));
      }
    });
  }

  receive({ update, progress, reply, result, error }) {
    if (update) return this.take(update);
    if (progress) return this.emit("progress", progress);
    const asked = this.waiting.get(reply);
    this.waiting.delete(reply);
    if (error) asked?.reject(new Error(error));
    else asked?.resolve(result);
  }

  async load() {
    this.take(await this.ask("state"));
  }

  take(update) {
    if (update.whole) {
      setInvisible(update.invisible);
      const { rows, principles, titles, folder, surfaces } = update;
      Object.assign(this, { rows, principles, titles, folder, surfaces });
      this.byId = new Map(this.rows.map((row) => [row.id, row]));
      this.tools = new Map();
    } else {
      for (const row of update.rows) Object.assign(this.byId.get(row.id) || {}, row);
    }
    for (const tool of update.tools) this.tools.set(tool.name, tool);
    this.summary = update.summary;
    this.emit(update.whole ? "load" : "change");
  }

  // Nothing looks saved until the kernel says that it is on disk.
  async save(action, args) {
    this.emit("status", "Saving…");
    const timer = setTimeout(() => this.emit("status", `Not saved yet: the kernel is busy or gone. ${RESTARTED}`, true), PATIENCE_MS);
    try {
      this.emit("status", await this.ask(action, args));
      return true;
    } catch (error) {
      this.emit("status", `Not saved. ${error.message}`, true);
      return false;
    } finally {
      clearTimeout(timer);
    }
  }

  // Typed text stays in the browser until it is saved, so a reload loses none. `null` drops it.
  draft(key, text) {
    const name = `auditkit ${this.folder} ${key}`;
    try {
      if (text === null) localStorage.removeItem(name);
      else if (text !== undefined) localStorage.setItem(name, text);
      return localStorage.getItem(name);
    } catch {
      return null; // storage is turned off or full
    }
  }
}
