// Building elements. Text only ever enters as text nodes, so a server's HTML stays text.

function h(tag, props, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  if (classes.length) node.className = classes.map((c) => `ak-${c}`).join(" ");
  for (const [key, value] of Object.entries(props || {})) {
    if (key.startsWith("on") || key === "value" || key === "checked") node[key] = value;
    else if (value !== false && value != null) node.setAttribute(key, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

let invisible = /$^/gu;

function setInvisible(pythonPattern) {
  invisible = new RegExp(pythonPattern.replace(/\\U([0-9a-f]{8})/g, "\\u{$1}"), "gu");
}

function visible(text) {
  const name = (c) => `⟨U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`;
  return String(text).replace(invisible, name);
}

// In a message, backticks mark code.
function prose(text) {
  return visible(text).split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", null, part) : part));
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const badge = (severity) => h(`span.badge.${severity}`, null, severity);
const button = (label, onclick, props) => h("button.button", { type: "button", onclick, ...props }, label);

// A double click, or a click while the first is being saved, must not act twice.
function once(label, action) {
  const node = button(label, async (event) => {
    if (event.detail > 1 || node.ariaDisabled) return;
    node.ariaDisabled = "true";
    await action().finally(() => (node.ariaDisabled = null));
  });
  return node;
}

function select(label, options, value, onchange, props) {
  const choices = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const node = h("select", { "aria-label": label, onchange: () => onchange(node.value), ...props },
    choices.map(([key, text]) => h("option", { value: key }, visible(text))));
  node.value = value;
  return node;
}

function debounce(action, wait) {
  let timer;
  return (...args) => {
    clearTimeout(timer);
    timer = setTimeout(() => action(...args), wait);
  };
}

// Only the rows in view exist, so ten thousand cost no more than twenty.
function virtualList(node, rowHeight, drawRow) {
  const body = h("div.rows");
  let length = 0;
  const draw = () => {
    const first = Math.max(0, Math.floor(node.scrollTop / rowHeight) - 4);
    const last = Math.min(length, first + Math.ceil((node.clientHeight || 600) / rowHeight) + 8);
    const rows = [];
    for (let n = first; n < last; n++) {
      const row = drawRow(n);
      Object.assign(row.style, { top: `${n * rowHeight}px`, height: `${rowHeight}px` });
      rows.push(row);
    }
    fill(body, rows);
  };
  node.append(body);
  node.addEventListener("scroll", draw);
  return {
    draw(rows = length) {
      length = rows;
      body.style.height = `${length * rowHeight}px`;
      draw();
    },
    reveal(n) {
      node.scrollTop = Math.min(n * rowHeight, Math.max(node.scrollTop, (n + 1) * rowHeight - node.clientHeight));
    },
  };
}

function download(name, content) {
  const link = h("a", { href: URL.createObjectURL(new Blob([content])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
