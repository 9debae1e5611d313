import { markReplaced } from "./actions.js";
import { followLogs } from "./log.js";
import { morph } from "./morph.js";
import { showTimes } from "./time.js";

const page = document.getElementById("page");
const banner = document.getElementById("disconnected");
// maxSilence is several times the interval of the server's heartbeats.
const maxSilence = 8000;
let source, reconnectTimer;

// connect asks the server for each new version of the page at the current URL.
function connect() {
  clearTimeout(reconnectTimer);
  source?.close();
  followLogs();
  // A browser opens only six connections to a server, so a hidden tab must not hold one.
  if (document.hidden) return;
  source = new EventSource(location.href);
  source.addEventListener("page", (event) => {
    show(JSON.parse(event.data));
    expectHeartbeat();
  });
  source.addEventListener("heartbeat", expectHeartbeat);
  source.addEventListener("error", showNoAnswer);
  expectHeartbeat();
}

function expectHeartbeat() {
  clearTimeout(reconnectTimer);
  reconnectTimer = setTimeout(() => {
    showNoAnswer();
    connect();
  }, maxSilence);
}

function showNoAnswer() {
  showDisconnected('"kubectl convoy ui" does not answer. If you have started it again, open the new address that it has printed.');
}

function show(version) {
  showDisconnected(version.disconnected);
  if (version.disconnected) return;
  const parsed = document.createElement("template");
  parsed.innerHTML = version.html;
  showTimes(parsed.content);
  const focused = document.activeElement;
  morph(page, parsed.content);
  // A row that moves to another place in its list loses the focus.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.title = version.title;
  markReplaced();
  followLogs();
  page.ariaBusy = "false";
  restoreScroll();
}

// The browser restores the position after Back or a reload too early, while a list is still loading and the page is short.
const isRevisit = ["back_forward", "reload"].includes(performance.getEntriesByType("navigation")[0]?.type);
let lastScroll = isRevisit ? Number(sessionStorage.getItem(location.href)) : 0;
const wasLoading = Boolean(page.querySelector("[data-loading]"));
if (wasLoading) history.scrollRestoration = "manual";

function restoreScroll() {
  if (page.querySelector("[data-loading], #tab > .card > .problem:only-child")) return;
  if (wasLoading && lastScroll > 0) scrollTo(0, lastScroll);
  lastScroll = 0;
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
document.addEventListener("visibilitychange", () => {
  // A hidden tab gets no updates, so it is dimmed until it has caught up.
  page.ariaBusy = "true";
  connect();
});
addEventListener("pagehide", () => {
  sessionStorage.setItem(location.href, scrollY);
  clearTimeout(reconnectTimer);
  source?.close();
});

showTimes(page);
setInterval(() => showTimes(page), 1000);
markReplaced();
connect();
