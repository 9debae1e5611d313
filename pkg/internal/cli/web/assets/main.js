import { markReplaced } from "./actions.js";
import { followLogs } from "./log.js";
import { morph } from "./morph.js";
import { showTimes } from "./time.js";

const page = document.getElementById("page");
const banner = document.getElementById("disconnected");
let source, reconnectTimer;

// connect asks the server for each new version of the page at the current URL.
function connect() {
  clearTimeout(reconnectTimer);
  source?.close();
  followLogs();
  // A browser opens only six connections to a server, so a hidden tab must not hold one.
  if (document.hidden) return;
  source = new EventSource(location.href);
  source.addEventListener("page", (event) => show(JSON.parse(event.data)));
  source.addEventListener("error", () => {
    showDisconnected('"kubectl convoy ui" does not answer. If you have started it again, open the new address that it has printed.');
    if (source.readyState === EventSource.CLOSED) reconnectTimer = setTimeout(connect, 5000);
  });
}

function show(version) {
  showDisconnected(version.disconnected);
  if (version.disconnected) return;
  const parsed = document.createElement("template");
  parsed.innerHTML = version.html;
  showTimes(parsed.content);
  morph(page, parsed.content);
  document.title = version.title;
  markReplaced();
  followLogs();
  page.ariaBusy = "false";
}

function showDisconnected(cause) {
  banner.hidden = !cause;
  document.getElementById("disconnected-cause").textContent = cause ?? "";
}

// A filter changes the URL, so that every view can be reloaded or bookmarked.
let filterTimer;
document.addEventListener("input", ({ target }) => {
  // Each namespace that is typed starts a watch, so that field waits for Enter.
  if (!target.form?.matches("[data-live]") || target.matches("input[name=namespace]")) return;
  const query = new URLSearchParams([...new FormData(target.form)].filter(([, value]) => value !== ""));
  history.replaceState(null, "", location.pathname + (query.size > 0 ? `?${query}` : ""));
  page.ariaBusy = "true";
  source?.close();
  clearTimeout(filterTimer);
  filterTimer = setTimeout(connect, 100);
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input")) {
    event.preventDefault();
    search.focus();
  }
});
document.addEventListener("click", ({ target }) => target.closest("[data-skip]") && document.querySelector("main").focus());
document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", () => source?.close());

showTimes(page);
setInterval(() => showTimes(page), 1000);
markReplaced();
connect();
