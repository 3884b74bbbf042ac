// Copy buttons, filters that apply themselves, forms that are sent once, and times that age.
document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const code = target.previousElementSibling;
  // With no clipboard, as over plain HTTP, Ctrl-C works.
  if (!navigator.clipboard) return getSelection().selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

// An arrow key changes a closed list at each press, so the keyboard uses the form's button.
let isKeyboard = false;
document.addEventListener("keydown", () => (isKeyboard = true));
document.addEventListener("pointerdown", () => (isKeyboard = false));
document.addEventListener("change", ({ target }) => {
  if (target.matches("form[data-filters] select") && !isKeyboard) target.form.requestSubmit();
});

const RESEND_MS = 5000;
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (Date.now() - sentAt.get(form) < RESEND_MS) event.preventDefault(); // A double click.
  else sentAt.set(form, Date.now());
});

// After Back, a browser would show the filters as they were left, and not as they are drawn.
addEventListener("pageshow", () =>
  setTimeout(() => document.querySelectorAll("form[data-filters] option").forEach(
    (option) => (option.selected = option.defaultSelected),
  )),
);

const tab = document.querySelector(".tabs [aria-current]");
tab?.parentElement.scrollTo({ left: tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2 });

const relative = new Intl.RelativeTimeFormat("en");
setInterval(() => {
  for (const time of document.querySelectorAll("time[data-ages]")) {
    const minutes = Math.floor((Date.now() - Date.parse(time.dateTime)) / 60_000);
    const [size, unit] = minutes < 60 ? [1, "minute"] : minutes < 1440 ? [60, "hour"] : [1440, "day"];
    if (minutes > 0) time.firstChild.data = relative.format(-Math.floor(minutes / size), unit);
  }
}, 60_000);
