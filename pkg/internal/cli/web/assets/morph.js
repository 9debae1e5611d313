// morph changes the children of an element until they equal those of another. Replacing them instead would lose the focus, the
// selected text and the scroll positions at each update.
export function morph(current, wanted) {
  const byID = new Map([...current.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wantedIDs = new Set([...wanted.children].map((child) => child.id));
  for (const [id, child] of byID) {
    if (!wantedIDs.has(id)) child.remove();
  }
  let position = current.firstChild;
  for (const node of [...wanted.childNodes]) {
    const match = node.id ? byID.get(node.id) : nextOfSameKind(position, node);
    if (!match) {
      current.insertBefore(node, position);
      continue;
    }
    // Moving an element would take its focus and its scroll position, so remove the unnamed nodes before it instead.
    while (position && position !== match && !position.id) {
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

function nextOfSameKind(position, node) {
  if (node.nodeType === Node.ELEMENT_NODE && position?.nodeType === Node.TEXT_NODE) position = position.nextSibling;
  return position && !position.id && position.nodeName === node.nodeName ? position : null;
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
  } else {
    morph(node, wanted);
  }
}
