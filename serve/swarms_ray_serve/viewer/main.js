// Signing in, the list of runs, starting one, and moving between them.

import * as api from "./api.js";
import { $, el, listIn, setStatus, setText, span, spending } from "./dom.js";
import { RunPage } from "./run.js";

const REFRESH_MS = 2000;
const PAGE = 30;

let swarms = [];
let shown = null;
let pages = 1;
// Answers can overtake one another, and an older listing must not replace a newer one.
let listings = 0;
let drawnListing = 0;

function showOnly(id) {
  for (const each of ["sign-in", "compose", "run"]) $(each).hidden = each !== id;
  document.body.classList.toggle("signed-out", id === "sign-in");
}

function tell(message) {
  $("notice").textContent = message;
  $("notice").hidden = !message;
}

async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (error.name === "AbortError") return;
    if (error.status === 401) showOnly("sign-in");
    const message = error instanceof TypeError ? "The server cannot be reached." : error.message;
    tell(error.status === 401 ? "The server does not accept this key." : message);
  }
}

async function listRuns() {
  const listing = ++listings;
  const runs = [];
  let hasMore = true;
  for (let page = 0; page < pages && hasMore; page++) {
    const given = { limit: PAGE, swarm: $("filter-swarm").value, status: $("filter-status").value, after: runs.at(-1)?.id };
    const found = await api.get(`runs?${new URLSearchParams(Object.entries(given).filter(([, value]) => value))}`);
    runs.push(...found.data);
    hasMore = found.has_more;
  }
  if (listing < drawnListing) return;
  drawnListing = listing;
  $("older").hidden = !hasMore;
  $("no-runs").hidden = runs.length > 0;
  drawLinks(runs.map((run) => run.id)).forEach((link, place) => describeRun(link, runs[place]));
  await shown?.notice(runs.find((run) => run.id === shown.run.id));
}

const drawLinks = listIn($("runs"), (id) =>
  el("a", { href: `#run=${id}` }, span("top", el("strong"), span("status")), span("task"), span("muted")));

function describeRun(link, run) {
  const started = new Date(run.started * 1000);
  const isToday = started.toDateString() === new Date().toDateString();
  const when = started.toLocaleString([], { timeStyle: "short", dateStyle: isToday ? undefined : "short" });
  link.ariaCurrent = run.id === shown?.run.id ? "page" : null;
  setText(link.querySelector("strong"), run.swarm);
  setStatus(link.querySelector(".status"), run.status);
  setText(link.querySelector(".task"), run.task);
  setText(link.querySelector(".muted"), `${when} · ${spending(run.usage)}`);
}

function describeSwarm() {
  const swarm = swarms.find((each) => each.id === $("swarm").value);
  $("about").textContent = [swarm.kind, swarm.description].filter(Boolean).join(": ");
  $("session-field").hidden = !swarm.has_sessions;
  $("sheet-field").hidden = !swarm.takes_sheets;
  $("task").required = !swarm.takes_sheets;
  $("variables").replaceChildren(
    ...swarm.client_variables.map((name) => el("label", {}, name, el("input", { name, placeholder: "optional" }))));
}

function offer(served) {
  if (swarms.length) return;
  swarms = served;
  for (const id of ["swarm", "filter-swarm"]) $(id).append(...swarms.map((each) => new Option(each.id, each.id)));
  describeSwarm();
}

async function startRun() {
  const [swarm, task, sheet] = [$("swarm").value, $("task").value, !$("sheet-field").hidden && $("sheet").files[0]];
  const filled = [...$("variables").querySelectorAll("input")].filter((input) => input.value);
  const run = sheet
    ? await api.post(`sheets?${new URLSearchParams({ swarm, task })}`, sheet)
    : await api.post("runs", {
        swarm,
        task,
        background: true,
        session: (!$("session-field").hidden && $("session").value) || null,
        context_variables: Object.fromEntries(filled.map((input) => [input.name, input.value])),
      });
  $("task").value = $("sheet").value = "";
  location.hash = `run=${run.id}`;
}

function reply(run) {
  $("swarm").value = run.swarm;
  $("session").value = run.session;
  describeSwarm();
  location.hash = "";
}

async function route() {
  const place = new URLSearchParams(location.hash.slice(1));
  if (place.has("key")) {
    api.setKey(place.get("key"));
    place.delete("key");
    history.replaceState(null, "", `#${place}`);
  }
  shown?.close();
  shown = null;
  tell("");
  if (!api.hasKey()) return showOnly("sign-in");
  if (!swarms.length) offer((await api.get("models")).data);
  if (place.has("run")) {
    const hash = location.hash;
    const run = await api.get(`runs/${encodeURIComponent(place.get("run"))}`);
    if (hash !== location.hash) return;
    shown?.close();
    shown = new RunPage(run, { attempt, reply, onChange: () => attempt(listRuns) });
  }
  showOnly(shown ? "run" : "compose");
  if (!shown) $("task").focus();
  await listRuns();
}

function onSubmit(id, action) {
  $(id).onsubmit = async (event) => {
    event.preventDefault();
    const button = $(id).querySelector("button");
    if (button.disabled) return;
    button.disabled = true;
    await attempt(action);
    button.disabled = false;
  };
}

onSubmit("compose", startRun);
onSubmit("sign-in", () => {
  api.setKey($("key").value.trim());
  return route();
});
$("task").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("compose").requestSubmit();
};
$("swarm").onchange = describeSwarm;
$("new-run").onclick = () => (location.hash = "");
$("older").onclick = () => {
  pages += 1;
  attempt(listRuns);
};
$("filter-swarm").onchange = $("filter-status").onchange = () => {
  pages = 1;
  attempt(listRuns);
};
window.onhashchange = () => attempt(route);
// A refresh that fails is tried again soon, so it is not worth a notice.
setInterval(() => swarms.length && !document.hidden && listRuns().catch(() => {}), REFRESH_MS);
attempt(route);
