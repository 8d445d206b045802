// A tool's form.

const FOLLOW_DELAY_MS = 250;

/** An `input` would silently drop the line breaks of pasted text, so text gets a box that starts with one line. */
function allowLines(input) {
  const box = document.createElement("textarea");
  for (const { name, value } of input.attributes) if (name !== "value") box.setAttribute(name, value);
  Object.assign(box, { rows: 1, defaultValue: input.defaultValue, enterKeyHint: "go" });
  if (input.value !== input.defaultValue) box.value = input.value;
  const hadFocus = document.activeElement === input;
  input.replaceWith(box);
  if (hadFocus) box.focus();
}

function tryIt(form) {
  const { json, json_start: start } = form.elements;
  const details = json.closest("details");
  const button = (value) => form.querySelector(`button[value=${value}]`);
  let timer;
  let latest = 0;

  form.querySelectorAll("input[data-text]").forEach(allowLines);
  form.querySelector("[data-keys]").hidden = !form.querySelector("[data-text]");
  form.addEventListener("keydown", (event) => {
    const { key, shiftKey, ctrlKey, metaKey, isComposing, target } = event;
    if (key !== "Enter" || shiftKey || isComposing || !target.matches("textarea")) return;
    const isOneLine = target.matches("[data-text]") && !target.value.includes("\n");
    if (!isOneLine && !ctrlKey && !metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    form.requestSubmit(button(target === json ? "json" : "fields"));
  });

  /** The gateway writes the JSON, as it would for a call, and leaves alone a box in which someone has typed. */
  async function follow() {
    const [turn, before, body] = [++latest, json.value, new URLSearchParams(new FormData(form))];
    const note = document.getElementById("about-json");
    body.set("send", "follow");
    json.ariaBusy = "true";
    const html = await fetch(form.getAttribute("action"), { method: "POST", body }).then((response) => response.text(), () => "");
    const page = new DOMParser().parseFromString(html, "text/html");
    const fresh = page.querySelector("[data-try-it]")?.elements;
    if (turn !== latest) return;
    json.ariaBusy = null;
    if (json.value !== before) return;
    if (!fresh) return void (note.textContent = "This may not be what the fields say: the gateway could not be asked.");
    if (fresh.json.value !== before) json.value = fresh.json.value;
    start.value = fresh.json_start.value;
    if (!json.ariaInvalid) note.textContent = page.getElementById("about-json").textContent;
  }
  details.querySelector("summary").addEventListener("click", () => details.open || follow());
  form.addEventListener("change", ({ target }) => details.open && target !== json && follow());
  form.addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    if (details.open && target !== json) timer = setTimeout(follow, FOLLOW_DELAY_MS);
  });
}

document.querySelectorAll("[data-try-it]").forEach(tryIt);
