// The browser's copy of the audit, and the line to the kernel.

const SEVERITIES = ["P0", "P1", "P2", "P3"];
const STATUS_KEYS = { c: "confirmed", a: "accepted", f: "false-positive", o: "open" };
const PATIENCE_MS = 4000;

class Store {
  rows = [];
  byId = new Map();
  tools = new Map();
  waiting = new Map();
  listeners = {};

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
  }

  on(events, listener) {
    for (const event of events.split(" ")) (this.listeners[event] ??= []).push(listener);
  }

  emit(event, ...details) {
    for (const listener of this.listeners[event] || []) listener(...details);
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
      const id = Math.random().toString(36).slice(2);
      this.waiting.set(id, { resolve, reject });
      try {
        this.model.send({ id, action, arguments: args });
      } catch {
        reject(new Error("The kernel is gone. Run this cell again."));
      }
    });
  }

  receive({ update, reply, result, error }) {
    if (update) return this.take(update);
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
      Object.assign(this, { rows: update.rows, principles: update.principles, titles: update.titles });
      this.byId = new Map(this.rows.map((row) => [row.id, row]));
      this.tools = new Map();
    } else {
      for (const row of update.rows) Object.assign(this.byId.get(row.id) || {}, row);
    }
    for (const tool of update.tools) this.tools.set(tool.name, tool);
    this.summary = update.summary;
    this.emit(update.whole ? "load" : "change");
  }

  // Nothing is called saved until the kernel says that it is on disk.
  async save(action, args, done) {
    this.emit("status", "Saving…");
    const silent = "Not saved yet: the kernel is busy or gone. If it was restarted, run this cell again.";
    const timer = setTimeout(() => this.emit("status", silent, true), PATIENCE_MS);
    try {
      await this.ask(action, args);
      this.emit("status", done);
      return true;
    } catch (error) {
      this.emit("status", `Not saved. ${error.message}`, true);
      this.load().catch(() => {});
      return false;
    } finally {
      clearTimeout(timer);
    }
  }

  decide(rows, change, aside = "") {
    rows = rows.filter((row) => row.change !== "resolved");
    if (!rows.length) return;
    for (const row of rows) {
      const apart = rows.length === 1 ? [...row.apart, ...Object.keys(change)] : row.apart;
      Object.assign(row, change, { decided: row.decided || !("note" in change), apart });
    }
    this.emit("change");
    const what = change.severity || change.status || "the note";
    const of = rows.length === 1 && rows[0].tool ? ` of ${rows[0].tool}` : "";
    this.save("decide", { findings: rows.map((row) => row.id), ...change }, `Saved: ${what}, on ${count(rows.length, "finding")}${of}.${aside}`);
  }
}
