// showTimes writes each time relative to now, such as "5m ago" or "in 12m 30s".
export function showTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const at = new Date(element.dateTime);
    const seconds = Math.round((at - Date.now()) / 1000);
    const text = seconds > 0 ? `in ${countdown(seconds)}` : `${age(-seconds)} ago`;
    if (element.textContent !== text) element.textContent = text;
    element.title ||= at.toLocaleString();
  }
}

function age(seconds) {
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)}m`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)}h`;
  return `${Math.floor(seconds / 86400)}d`;
}

function countdown(seconds) {
  if (seconds < 60 || seconds >= 2 * 86400) return age(seconds);
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}
