// One view's copy of the audit, and its line to the kernel. The copy changes only when the kernel says so.
// The filters, the drafts and the steps are this view's own: another view of the same widget has another store.

const SEVERITIES = ["P0", "P1", "P2", "P3"];
const STATUS_KEYS = { c: "confirmed", a: "accepted", f: "false-positive", o: "open" };
const PATIENCE_MS = 4000;
const RESTARTED = "If it was restarted, choose Run All Cells in the Run menu.";
const newId = () => Math.random().toString(36).slice(2);

function storedDrafts() {
  try {
    return new Map(Object.entries(localStorage).filter(([name]) => name.startsWith("auditkit ")));
  } catch {
    return new Map(); // storage is turned off
  }
}

// What an action is about: findings, or with a `topic` tools. It keeps the stamps that were shown at this moment.
function aim(rows, { group = false, topic } = {}) {
  return { rows, group, topic, seen: Object.fromEntries(rows.map((row) => [row.id, row.stamp])) };
}

const aimAtTopic = (topic, id, stamp) => aim([{ id, stamp }], { topic });

class Store {
  view = newId();
  rows = [];
  byId = new Map();
  tools = new Map();
  waiting = new Map();
  listeners = {};
  held = null;
  filters = {};
  drafts = storedDrafts();
  sayings = new Map(); // by step: what it did, in words
  groups = new Map(); // by step: the ids of the group that it was about

  constructor(model) {
    this.model = model;
    this.family = `auditkit ${model.get("family")}`;
    this.parts = String(model.get("parts"));
    this.onMessage = (_, [buffer]) => this.receive(JSON.parse(new TextDecoder().decode(buffer)));
    this.onFamily = () => {
      const shared = window[this.family];
      if (!shared || shared.parts === this.parts) return;
      this.filters = shared.filters;
      this.emit("filters");
    };
    model.on("msg:custom", this.onMessage);
    addEventListener(this.family, this.onFamily);
    this.onFamily();
  }

  close() {
    this.model.off("msg:custom", this.onMessage);
    removeEventListener(this.family, this.onFamily);
    this.tell("close");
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

  // The other parts of this workbench in this page follow.
  setFilters(filters) {
    this.filters = Object.fromEntries(Object.entries(filters).filter(([, value]) => value));
    this.emit("filters");
    window[this.family] = { parts: this.parts, filters: this.filters };
    dispatchEvent(new Event(this.family));
  }

  ask(action, args = {}, more = {}) {
    const request = { id: newId(), view: this.view, action, arguments: args, ...more };
    return new Promise((resolve, reject) => {
      this.waiting.set(request.id, { resolve, reject });
      try {
        this.model.send(request);
      } catch {
        reject(new Error(`The kernel is gone. ${RESTARTED}`));
      }
    });
  }

  // For a message that gets no reply.
  tell(action, args) {
    const id = newId();
    this.ask(action, args, { id }).catch(() => {});
    this.waiting.delete(id);
  }

  receive({ update, progress, view, reply, result, error }) {
    if (update) return this.summary && this.take(update);
    if (progress) return view === this.view && this.emit("progress", progress);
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
      const { rows, principles, effects, titles, folder, surfaces } = update;
      Object.assign(this, { rows, principles, effects, titles, folder, surfaces });
      this.byId = new Map(this.rows.map((row) => [row.id, row]));
      this.tools = new Map();
    } else {
      for (const row of update.rows) Object.assign(this.byId.get(row.id) || {}, row);
    }
    for (const tool of update.tools) this.tools.set(tool.name, tool);
    this.summary = update.summary;
    this.emit(update.whole ? "load" : "change");
  }

  // The steps that were about this whole group: this view's own, and the one that added it, if it is one added finding.
  covering({ rows, topic }) {
    const isAbout = (group) => group.topic === topic && rows.every((row) => row.id in group.seen);
    const steps = [...this.groups].filter(([, group]) => isAbout(group)).map(([step]) => step);
    return rows.every((row) => row.added_in && row.added_in === rows[0].added_in) ? [...steps, rows[0].added_in] : steps;
  }

  // The rows that an action reaches. A group leaves alone each member of which anything else was said.
  reached(target) {
    const covering = target.group && target.rows.length > 0 && this.covering(target);
    return covering ? target.rows.filter((row) => row.stamp.slice(1).every((step) => covering.includes(step))) : target.rows;
  }

  // Nothing looks saved until the kernel says that it is on disk. `work` gives the words for the status line.
  async whileSaving(work) {
    this.emit("status", "Saving…");
    const timer = setTimeout(() => this.emit("status", `Not saved yet: the kernel is busy or gone. ${RESTARTED}`, true), PATIENCE_MS);
    try {
      this.emit("status", await work());
    } catch (error) {
      this.emit("status", `Not saved. ${error.message}`, true);
    } finally {
      clearTimeout(timer);
    }
  }

  // Gives the step, if it was saved.
  async save(saying, action, args, target = aim([])) {
    const { rows, group, topic, seen } = target, id = newId(), step = `${this.view}.${id}`;
    const covering = group ? this.covering(target) : null;
    if (group) this.groups.set(step, target);
    await this.whileSaving(async () => {
      const { named, remark } = await this.ask(action, args, { id, topic, seen, group: covering });
      const left = rows.length - named.length, ids = new Set(named);
      if (left && !named.length) return `Nothing changed: each of these ${left} has a decision of its own. ${topic ? "Change them one by one" : "Select them with x to change it"}.`;
      this.sayings.set(step, saying + onWhat(rows.filter((row) => ids.has(row.id)), topic));
      return [`Saved: ${this.sayings.get(step)}.`, left && `${left} decided earlier kept their own.`, remark].filter(Boolean).join(" ");
    });
    return this.sayings.has(step) && step;
  }

  // `action` is "undo" or "redo".
  retrace(action) {
    return this.whileSaving(async () => {
      const done = await this.ask(action);
      if (!done) return `There is nothing to ${action} in this view.`;
      const caveat = done.overtaken ? "A later change from elsewhere still stands. " : "";
      return `${caveat}${action === "undo" ? "Undone" : "Redone"}: ${this.sayings.get(done.step)}.`;
    });
  }

  // Typed text stays in the browser until it is saved, so a reload loses none. `null` drops it.
  draft(key, text) {
    const name = `auditkit ${this.folder} ${key}`;
    try {
      if (text === null) (this.drafts.delete(name), localStorage.removeItem(name));
      else if (text !== undefined) (this.drafts.set(name, text), localStorage.setItem(name, text));
    } catch {
      // Storage is turned off or full. The words last as long as the view.
    }
    return this.drafts.get(name);
  }
}

function onWhat(rows, topic) {
  if (topic === "effect") return `, for ${rows.length > 1 ? count(rows.length, "tool") : rows[0].id}`;
  if (topic || !rows.length) return "";
  const [tool, ...others] = new Set(rows.map((row) => row.tool));
  return `, on ${count(rows.length, "finding")}${tool && !others.length ? ` of ${tool}` : ""}`;
}
