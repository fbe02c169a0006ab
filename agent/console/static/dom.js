// Builds elements. Strings become text nodes, so nothing that a user wrote is ever read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

export function button(className, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { onclick });
}

/** One line, cut short if need be, and whole under the pointer. */
export function clipped(text, className = "") {
  return Object.assign(element("span", `clip ${className}`, text), { title: text, dir: "auto" });
}

export function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

/** Call `handler` with the trimmed value of a form's one field. */
export function onSubmit(form, handler) {
  form.onsubmit = (event) => {
    event.preventDefault();
    handler(form.elements[0].value.trim());
  };
}

/** Wrap an async function so that only its latest call is shown: answers may overtake each other. */
export function latestOnly(load, show) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    const loaded = await load(...given);
    if (call === calls) show(loaded, ...given);
  };
}
