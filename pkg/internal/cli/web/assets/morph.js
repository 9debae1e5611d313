// morph changes the children of an element until they equal those of another. Replacing them instead would lose the focus, the
// selected text and the scroll positions at each update.
export function morph(current, wanted) {
  const byKey = new Map([...current.children].filter(keyOf).map((child) => [keyOf(child), child]));
  const wantedKeys = new Set([...wanted.children].map(keyOf));
  for (const [key, child] of byKey) {
    if (!wantedKeys.has(key)) child.remove();
  }
  let position = current.firstChild;
  for (const node of [...wanted.childNodes]) {
    const match = keyOf(node) ? byKey.get(keyOf(node)) : nextOfSameKind(position, node);
    byKey.delete(keyOf(node));
    if (!match) {
      current.insertBefore(node, position);
      continue;
    }
    // Moving an element would take its focus and its scroll position, so remove the unnamed nodes before it instead.
    while (position && position !== match && !keyOf(position)) {
      const next = position.nextSibling;
      position.remove();
      position = next;
    }
    if (position === match) {
      position = match.nextSibling;
    } else {
      current.insertBefore(match, position);
    }
    update(match, node);
  }
  while (position) {
    const next = position.nextSibling;
    position.remove();
    position = next;
  }
}

// keyOf names an element among its siblings. Without a key, whatever the user has opened or focused would pass to the element that
// takes its place.
function keyOf(node) {
  return node.id || node.dataset?.key;
}

function nextOfSameKind(position, node) {
  if (node.nodeType === Node.ELEMENT_NODE && position?.nodeType === Node.TEXT_NODE) position = position.nextSibling;
  return position && !keyOf(position) && position.nodeName === node.nodeName ? position : null;
}

function update(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  if (node.dataset.log) return;
  // The user decides whether a <details> is open.
  const isOwn = (name) => name === "open";
  for (const { name } of [...node.attributes]) {
    if (!wanted.hasAttribute(name) && !isOwn(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value && !isOwn(name)) node.setAttribute(name, value);
  }
  if (node instanceof HTMLTemplateElement) {
    node.content.replaceChildren(wanted.content);
  } else if (node instanceof HTMLSelectElement) {
    const chosen = node.value;
    morph(node, wanted);
    if ([...node.options].some((option) => option.value === chosen)) node.value = chosen;
  } else {
    morph(node, wanted);
  }
}
