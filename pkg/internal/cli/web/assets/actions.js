const dialog = document.getElementById("confirmation");
const result = document.getElementById("result");

// reviewed has the version of each approval that the user has seen first, or has confirmed since.
const reviewed = new Map();

// markReplaced hides the buttons of an approval whose subject has changed, so that a click cannot approve what has just appeared.
export function markReplaced() {
  for (const approval of document.querySelectorAll("[data-version]")) {
    if (!reviewed.has(approval.id)) reviewed.set(approval.id, approval.dataset.version);
    approval.classList.toggle("is-replaced", reviewed.get(approval.id) !== approval.dataset.version);
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-verb]")) {
    dialog.replaceChildren(button.nextElementSibling.content.cloneNode(true));
    dialog.showModal();
  } else if (button?.matches("[data-cancel]")) {
    dialog.close();
  } else if (button?.matches("[data-copy]")) {
    navigator.clipboard.writeText(button.previousElementSibling.textContent).then(() => {
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 2000);
    });
  } else if (button?.matches("[data-reviewed]")) {
    const approval = button.closest("[data-version]");
    reviewed.delete(approval.id);
    markReplaced();
    approval.querySelector("[data-verb]").focus();
  } else if (button?.matches("[data-dismiss]")) {
    result.replaceChildren();
  }
});

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const submit = form.querySelector("[type=submit]");
  const error = form.querySelector("[data-error]");
  const label = submit.textContent;
  [submit.disabled, submit.textContent, error.hidden] = [true, "Working…", true];
  const answer = await post(form);
  const isShown = form.isConnected && dialog.open;
  const text = [answer.output, answer.error].filter(Boolean).join("\n");
  if (answer.error && isShown) {
    [submit.disabled, submit.textContent, error.hidden, error.textContent] = [false, label, false, text];
    return;
  }
  if (isShown) dialog.close();
  showResult(answer.error ? `${label} has failed` : "Done", text, Boolean(answer.error));
});

async function post(form) {
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body: new URLSearchParams(new FormData(form)) });
    const isJSON = response.headers.get("Content-Type") === "application/json";
    return isJSON ? await response.json() : { error: await response.text() };
  } catch {
    return { error: '"kubectl convoy ui" has not answered. The request may still have been sent; check the state before you try again.' };
  }
}

let resultTimer;

function showResult(title, text, isError) {
  const create = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const dismiss = Object.assign(create("button", "Dismiss"), { className: "quiet" });
  dismiss.dataset.dismiss = "";
  result.replaceChildren(create("strong", title), dismiss, create("pre", text));
  result.className = isError ? "bad" : "good";
  clearTimeout(resultTimer);
  if (!isError) resultTimer = setTimeout(() => result.replaceChildren(), 15_000);
}
