// The server draws every page. This keeps one current, and posts its forms.

const $ = selector => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const page = document.body.dataset.page;
const clockError = document.body.dataset.now - performance.timeOrigin - performance.getEntriesByType("navigation")[0].responseStart;

// A login hands over the session's key in the fragment. Storage is kept per port, as cookies are not.
if (location.hash.startsWith("#key=")) {
  localStorage.setItem("key", location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname + location.search);
}

let toastTimer;
function toast(text, bad) {
  Object.assign($("#toast"), { textContent: text, className: bad ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), bad ? 8000 : 3000);
}

function logIn() {
  location.assign("/login?next=" + encodeURIComponent(location.pathname + location.search));
}

// call returns a route's answer, or shows why there is none.
async function call(path, body) {
  const headers = { "Content-Type": "application/json", "X-Console-Key": localStorage.getItem("key") ?? "" };
  try {
    const response = await fetch(path, body && { method: "POST", headers, body: JSON.stringify(body) });
    if (response.status === 401) return logIn();
    const answer = await response.json();
    if (response.ok) return answer;
    toast(answer.error, true);
  } catch {
    toast("The gateway did not answer. Check whether this took effect before you try again.", true);
  }
}

document.addEventListener("submit", async event => {
  const form = event.target;
  if (!form.matches("[data-json]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const fields = Object.fromEntries(new FormData(form, event.submitter));
  if (form.matches("[data-override]")) fields.override = true;
  form.ariaBusy = "true";
  if (form.id === "composer") form.reset(); // so that the next message can be typed meanwhile
  const answer = await call(form.getAttribute("action"), fields);
  form.ariaBusy = null;
  if (form.id === "composer") {
    if (!answer) form.elements.text.value = fields.text + form.elements.text.value;
    else if (location.search) location.assign("/chat");
    scrollToEnd();
  } else if (form.id === "logout") {
    if (answer) localStorage.removeItem("key"), location.assign("/login");
    return;
  } else if (answer?.status && page !== "chat") {
    toast(answer.status.replace(/^\p{Extended_Pictographic} /u, ""));
  }
  refresh();
});

$("#composer textarea")?.addEventListener("keydown", event => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

// A button that says something leaves alone what has been typed.
document.addEventListener("click", async event => {
  const text = event.target.closest("[data-say]")?.dataset.say;
  if (!text || !(await call("/chat", { text }))) return;
  if (location.search) return location.assign("/chat");
  $("#composer textarea").focus({ preventScroll: true });
  scrollToEnd();
  refresh();
});

$("#verify")?.addEventListener("click", async () => {
  const chain = await call("/api/audit/verify");
  if (chain) toast(chain.ok ? `The chain holds, up to entry ${chain.head_seq}.` : `The chain is broken: ${chain.problem}.`, !chain.ok);
});

// Every time is shown this way, in the reader's zone. Its tooltip has the year, and UTC.
const timeParts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const timeStyle = new Intl.DateTimeFormat([], timeParts), withYear = new Intl.DateTimeFormat([], { ...timeParts, year: "numeric" });

function showTimes() {
  for (const time of all("time:not(.local)")) {
    const at = new Date(time.dateTime);
    time.textContent = (at.getFullYear() === new Date().getFullYear() ? timeStyle : withYear).format(at);
    time.className = "local";
  }
  for (const timer of all("[data-deadline]")) {
    const left = Math.max(0, Math.round((timer.dataset.deadline - Date.now() - clockError) / 1000));
    const two = n => String(Math.floor(n)).padStart(2, "0");
    timer.textContent = left >= 3600 ? `${Math.floor(left / 3600)} h ${two((left / 60) % 60)} min left` : `${Math.floor(left / 60)}:${two(left % 60)} left`;
    timer.className = left < 60 ? "pill warn" : "pill busy";
  }
}

function scrollToEnd() {
  if (page === "chat") scrollTo(0, document.body.scrollHeight);
}

// drawn holds each live element as the server sent it. One that has not
// changed is left alone, with its focus, its selection and what was typed in it.
const drawn = new WeakMap(all("[data-live] > *").map(element => [element, element.outerHTML]));

function update(list, fresh) {
  const old = new Map([...list.children].map(element => [element.id, element]));
  const next = [...fresh.children].map(element => {
    const twin = old.get(element.id);
    if (drawn.get(twin) === element.outerHTML) return twin;
    drawn.set(element, element.outerHTML);
    for (const fold of [element, ...all("details", element)]) fold.open = document.getElementById(fold.id)?.open ?? fold.open;
    return element;
  });
  const focused = [...old.values()].find(element => element.contains(document.activeElement));
  for (const element of old.values()) next.includes(element) || element.remove();
  next.forEach((element, i) => list.children[i] === element || list.insertBefore(element, list.children[i] ?? null));
  if (focused && !focused.isConnected) {
    // Never a button, where a second Enter would decide another request.
    const heir = $("#composer textarea") ?? Object.assign(document.getElementById(focused.id) ?? list, { tabIndex: -1 });
    heir.focus({ preventScroll: true });
  }
}

// A click aimed at one card must not land on another that has just taken its place.
let shiftTimer, lately = [];
function guardClicks(change) {
  // Each of these has its buttons at its lower edge.
  const places = () => all(".waiting, #running header").map(e => ({ id: e.closest("[id]").id, buttons: e.getBoundingClientRect().bottom, at: Date.now() }));
  lately = [...lately.filter(was => Date.now() - was.at < 1500), ...places()];
  change();
  if (!places().some(now => lately.some(was => was.id !== now.id && Math.abs(was.buttons - now.buttons) < 60))) return;
  document.body.classList.add("shifted");
  clearTimeout(shiftTimer);
  shiftTimer = setTimeout(() => document.body.classList.remove("shifted"), 800);
}

async function redraw() {
  const response = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(30000) });
  if (response.status === 401) return logIn();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const atEnd = scrollY + innerHeight > document.body.scrollHeight - 80;
  document.title = fresh.title;
  guardClicks(() => {
    for (const list of all("[data-live]")) update(list, fresh.getElementById(list.id));
    showTimes();
    if (atEnd) scrollToEnd();
  });
}

let stale = false, refreshing = false;
async function refresh() {
  stale = true;
  if (refreshing) return;
  for (refreshing = true; stale; ) {
    stale = false;
    $("#offline").hidden = await redraw().then(() => true, () => false);
  }
  refreshing = false;
}

// Only a visible tab listens, since a browser allows one site six connections.
let events;
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource("/events");
  events.addEventListener("change", refresh);
  events.addEventListener("tick", () => (["running", "channels", "servers", "grants", "schedules", "usage"].includes(page) || $("#stop") || !$("#offline").hidden) && refresh());
  events.addEventListener("error", () => {
    refresh();
    if (events.readyState === EventSource.CLOSED) setTimeout(listen, 3000);
  });
}

$("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" }); // on a phone, the tabs scroll sideways
showTimes();
scrollToEnd();
if ($("main [data-live]")) {
  listen();
  document.addEventListener("visibilitychange", listen);
  setInterval(showTimes, 1000);
}
document.body.dataset.ready = "";
