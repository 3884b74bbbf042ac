// Keeps the [data-live] part of a page true. See dashboard/web/live.py for the other half.
const CHECK_MS = 3000;
const MISSES_BEFORE_WARNING = 3;

async function follow(shown) {
  for (let misses = 0; ; ) {
    await pause();
    misses = await refresh(shown).then(() => 0, () => misses + 1);
    document.getElementById("out-of-date").hidden = misses < MISSES_BEFORE_WARNING;
  }
}

// A hidden tab goes on checking, since its title shows the verdict. Coming back checks at once.
function pause() {
  return new Promise((resolve) => {
    setTimeout(resolve, document.hidden ? 2 * CHECK_MS : CHECK_MS);
    document.onvisibilitychange = resolve;
  });
}

async function refresh(shown) {
  const response = await fetch(location.href, {
    headers: { "Ulpgate-Stamp": shown.dataset.live },
    cache: "no-store",
    signal: AbortSignal.timeout(20 * CHECK_MS),
  });
  if (response.status === 204) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById(shown.id);
  if (!fresh?.dataset.live) throw new Error("the site answered with another page");
  if (fresh.querySelector("[data-figure]") && !window.Plotly) return location.reload();
  document.title = page.title;
  patch(shown, fresh);
  document.dispatchEvent(new Event("refreshed"));
}

// Edits only what differs, so that scrolling, focus and selection stay as they are.
function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
  } else if (node.matches("[data-figure]")) {
    node.dataset.figure = fresh.dataset.figure; // All else in it is Plotly's.
  } else if (!(node.matches("form") && isBeingFilledIn(node))) {
    patchAttributes(node, fresh);
    patchChildren(node, fresh);
  }
}

// Such a form keeps its hidden fields, so that it acts only on what was shown when it was begun.
function isBeingFilledIn(form) {
  return [...form.querySelectorAll("input:not([type=hidden]), textarea")].some(
    (field) => field === document.activeElement || field.value !== field.defaultValue,
  );
}

function patchAttributes(node, fresh) {
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

// An element with an id is paired with the one of that id. Others are paired in order.
function patchChildren(parent, fresh) {
  const idOf = (node) => node.getAttribute?.("id");
  const kindOf = (node) => [node.nodeName, idOf(node), node.hasAttribute?.("data-figure")].join();
  const ids = new Set([...fresh.children].map(idOf).filter(Boolean));
  const old = [...parent.childNodes];
  for (const wanted of [...fresh.childNodes]) {
    const isText = wanted.nodeType !== Node.ELEMENT_NODE;
    const isAlike = (node) => kindOf(node) === kindOf(wanted);
    const endsSearch = (node) => isText || (!idOf(wanted) && ids.has(idOf(node)));
    const at = old.findIndex((node) => isAlike(node) || endsSearch(node));
    if (at >= 0 && isAlike(old[at])) {
      for (const gone of old.splice(0, at)) gone.remove();
      patch(old.shift(), wanted);
    } else {
      parent.insertBefore(wanted, old[0] ?? null);
    }
  }
  for (const gone of old) gone.remove();
}

for (const shown of document.querySelectorAll("[data-live]")) follow(shown);
