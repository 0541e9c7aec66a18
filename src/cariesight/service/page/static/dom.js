// Describing elements, and bringing the document in line with a description.
// Text only ever becomes a text node. Elements are reused, so focus and open menus survive.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** An element's description. `tag` may carry classes, as in "p.muted". */
export function h(tag, props = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const all = [...classes, props.class].filter(Boolean).join(" ");
  return { name, props: { ...props, class: all || null }, children };
}

export const button = (text, onclick, props) =>
  h("button", { type: "button", onclick, ...props }, text);

export const toggle = (text, on, onclick, props) =>
  button(text, onclick, { "aria-pressed": on, ...props });

export function checkbox(text, checked, set, props) {
  const onchange = (event) => set(event.target.checked);
  return h("label.check", {}, h("input", { type: "checkbox", checked, onchange, ...props }), text);
}

export function slider(text, value, set, props) {
  const oninput = (event) => set(event.target.valueAsNumber);
  return h(
    "label.slider",
    {},
    h("span", {}, text),
    h("input", { type: "range", ...props, value, oninput }),
  );
}

/** `options` are pairs of a value and its text. */
export function select(text, value, options, set) {
  const items = options.map(([key, shown]) => h("option", { key, value: key }, shown));
  const onchange = (event) => set(event.target.value);
  return h("label.choice", {}, h("span", {}, text), h("select", { value, onchange }, items));
}

export function render(parent, ...children) {
  const wanted = new Map();
  children.flat(Infinity).forEach((child, index) => {
    if (child) wanted.set(`${child.name} ${child.props?.key ?? index}`, child);
  });
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    if (wanted.has(node.key)) kept.set(node.key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? Object.assign(create(child, parent), { key });
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child.name) patch(node, child);
    else if (node.data !== String(child)) node.data = child;
  }
}

function create({ name }, parent) {
  if (!name) return document.createTextNode("");
  const drawn = name === "svg" || parent.namespaceURI === SVG;
  return drawn ? document.createElementNS(SVG, name) : document.createElement(name);
}

function patch(node, { props, children }) {
  render(node, children);
  const before = node.props ?? {};
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === "key") continue;
    // Through the object model, since the content security policy refuses a style attribute.
    if (name === "style")
      Object.entries(value ?? {}).forEach((pair) => node.style.setProperty(...pair));
    else if (name.startsWith("on") || name === "checked") node[name] = value;
    else if (name === "value") node.value = value;
    else if (value === before[name]) continue;
    else if (value == null || (value === false && !name.startsWith("aria-")))
      node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.props = props;
}
