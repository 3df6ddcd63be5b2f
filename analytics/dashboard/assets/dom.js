// The only place that makes elements. Text always becomes a text node, so telemetry can never become markup.

const data = JSON.parse(document.getElementById("data").textContent);
const rowsOf = (name) => data.sections[name].rows;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A value that is not known is a dash, never a zero.
const known = (format) => (value) => (value == null ? "–" : format(value));
const number = (options) => known(new Intl.NumberFormat("en-US", options).format);
const count = number({ maximumFractionDigits: 0 });
const compact = number({ notation: "compact", maximumFractionDigits: 1 });
const percent = number({ style: "percent" });
const cents = number({ style: "currency", currency: "USD" });
const money = (value) => (value > 0 && value < 0.005 ? "<$0.01" : cents(value));
const signedMoney = number({ style: "currency", currency: "USD", signDisplay: "exceptZero" });
const words = known((name) => name.replaceAll("_", " "));
const day = known((time) => time.slice(0, 10));
const minute = known((time) => time.slice(0, 16).replace("T", " "));
const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
const duration = known((seconds) => {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${count(seconds / size)} ${unit}`;
});
