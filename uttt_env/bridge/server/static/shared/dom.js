// Making and changing elements. Text is always set as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function svg(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function classes(flags) {
  return Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");
}

// Leaves the same text alone, since a screen reader would say it again.
export function setText(parent, text) {
  if (parent.textContent !== text) parent.textContent = text;
}

// Moves only what is out of place, so that focus, a click in progress and an open menu survive.
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, n) => {
    if (parent.children[n] !== child) parent.insertBefore(child, parent.children[n] ?? null);
  });
}

// Makes one thing for each object, and gives the same one from then on.
export function oneEach(make) {
  const made = new WeakMap();
  return (key) => made.get(key) ?? made.set(key, make(key)).get(key);
}

export function addCloseButton(dialog) {
  const onclick = () => dialog.close();
  dialog.append(element("button", { className: "close", ariaLabel: "Close", onclick }, "×"));
}
