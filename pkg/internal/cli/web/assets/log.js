// maxLength is how many characters of a log the page keeps. It drops the oldest.
const maxLength = 20_000_000;

const streams = new Map();

// followLogs streams the logs that are on the page, and stops the streams of those that have left it.
export function followLogs() {
  for (const [element, source] of streams) {
    // A browser opens only six connections to a server, so a hidden tab must not hold one.
    const isInterrupted = document.hidden && source.readyState !== EventSource.CLOSED;
    if (!element.isConnected || isInterrupted) {
      source.close();
      streams.delete(element);
    }
  }
  for (const element of document.hidden ? [] : document.querySelectorAll("[data-log]")) {
    if (!streams.has(element)) streams.set(element, follow(element));
  }
}

function follow(element) {
  const [text, status] = element.children;
  const source = new EventSource(element.dataset.log);
  let length, dropped, note, isNew;
  let sticksToEnd = true;
  let isScrollPending = false;
  const showStatus = (state) => {
    status.textContent = [state, note, dropped && "The oldest lines are no longer shown."].filter(Boolean).join(" ");
  };
  // Chunks change their height when they become visible, so the position alone does not say whether the user has scrolled.
  for (const type of ["wheel", "pointerdown", "keydown", "touchmove"]) {
    text.addEventListener(type, () => (sticksToEnd = false), { passive: true });
  }
  text.addEventListener("scroll", () => (sticksToEnd ||= text.scrollHeight - text.scrollTop - text.clientHeight < 2));
  const scrollToEnd = (frames) => {
    if (sticksToEnd) text.scrollTop = text.scrollHeight;
    isScrollPending = frames > 0;
    if (isScrollPending) requestAnimationFrame(() => scrollToEnd(frames - 1));
  };

  // Each connection sends the log from its start.
  source.addEventListener("open", () => {
    [length, dropped, note, isNew] = [0, false, "", true];
    showStatus("Waiting for lines…");
  });
  source.addEventListener("text", (event) => {
    if (isNew) text.replaceChildren();
    isNew = false;
    const chunk = document.createElement("span");
    chunk.textContent = JSON.parse(event.data);
    // The height of a chunk that has not been laid out yet is estimated from its lines.
    chunk.style.containIntrinsicBlockSize = `auto ${chunk.textContent.split("\n").length - 1}lh`;
    chunk.addEventListener("contentvisibilityautostatechange", () => scrollToEnd(1));
    text.append(chunk);
    length += chunk.textContent.length;
    for (; length > maxLength; dropped = true) {
      length -= text.firstChild.textContent.length;
      text.firstChild.remove();
    }
    if (note.startsWith("No logs yet")) note = "";
    showStatus("Following the log.");
    if (!isScrollPending) {
      isScrollPending = true;
      requestAnimationFrame(() => scrollToEnd(3));
    }
  });
  source.addEventListener("note", (event) => {
    note = JSON.parse(event.data);
    showStatus();
  });
  source.addEventListener("end", (event) => {
    const end = JSON.parse(event.data);
    if (!end.retry) source.close();
    showStatus(end.error ?? (length > 0 ? "End of the log." : "The log is empty."));
    scrollToEnd(3);
  });
  return source;
}
