// Conveniences. Every page reads, and every form sends, without them.

const TAIL_INTERVAL_MS = 2000;
const MAX_TAIL_ROWS = 500;
const RUNNING_INTERVAL_MS = 2000;

const each = (selector, use, within = document) => within.querySelectorAll(selector).forEach(use);
const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** The markup is the gateway's own, escaped by the same templates as a whole page. */
async function fetchFragment(url) {
  const response = await fetch(url).catch(() => {
    throw new Error("The gateway did not answer.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return { html: text, headers: response.headers };
}

async function load(holder) {
  holder.ariaBusy = "true";
  try {
    holder.innerHTML = (await fetchFragment(holder.dataset.fragment)).html;
  } catch (error) {
    const retry = Object.assign(document.createElement("button"), { className: "small", textContent: "Try again" });
    const message = Object.assign(document.createElement("p"), { className: "empty", role: "alert" });
    retry.addEventListener("click", () => load(holder));
    message.append(`This part can't be shown. ${error.message} `, retry);
    holder.replaceChildren(message);
  }
  holder.ariaBusy = "false";
}

/** The cursor moves only with what was shown, so a hidden tab or a burst delays records and drops none. */
async function tail(rows) {
  const status = document.querySelector(".live");
  const healthy = status.textContent;
  for (let isBehind = false; ; ) {
    if (!isBehind || document.hidden) await pause(TAIL_INTERVAL_MS);
    if (document.hidden) continue;
    let failure;
    isBehind = await addNewRows(rows).catch((error) => void (failure = `${error.message} Trying again.`));
    const state = failure ?? (isBehind ? "Catching up: newer records are still to come." : healthy);
    if (status.textContent !== state) status.textContent = state;
    status.classList.toggle("broken", Boolean(failure));
  }
}

/** True if more are waiting. */
async function addNewRows(rows) {
  const { html, headers } = await fetchFragment(`${rows.dataset.tail}&cursor=${rows.dataset.cursor}`);
  const arrived = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  for (const row of [...arrived.children]) {
    // A call that was listed while it ran comes again with its outcome.
    document.getElementById(row.id)?.remove();
    // Records come as they end. In the order of their ids, all that is trimmed is older than all that stays.
    let older = rows.firstElementChild;
    while (older && older.id > row.id) older = older.nextElementSibling;
    rows.insertBefore(row, older);
  }
  rows.dataset.cursor = headers.get("toolgate-cursor");
  trimRows(rows);
  return headers.get("toolgate-more") === "true";
}

/** Has Older go on from the last row that stays. */
function trimRows(rows) {
  if (rows.children.length <= MAX_TAIL_ROWS) return;
  [...rows.children].slice(MAX_TAIL_ROWS).forEach((row) => row.remove());
  const older = document.querySelector("[data-older]");
  const [link, last] = [new URL(older.href), rows.lastElementChild.id.replace("record-", "")];
  if (last > (link.searchParams.get("before") ?? "")) link.searchParams.set("before", last);
  older.href = link;
  [older, older.parentElement, document.querySelector("[data-trimmed]")].forEach((part) => (part.hidden = false));
}

async function copy(button) {
  const [block, label] = [button.previousElementSibling, button.firstElementChild];
  try {
    await navigator.clipboard.writeText(block.textContent);
    label.textContent = "Copied";
  } catch {
    // A page that is not on HTTPS has no clipboard.
    getSelection().selectAllChildren(block);
    label.textContent = "Selected";
  }
  announce(label.textContent);
  await pause(2000);
  label.textContent = "Copy";
}

function pickTools(picker) {
  const boxes = [...picker.querySelectorAll("[name=tool]")];
  const filter = picker.querySelector("[type=search]");
  const count = () => {
    const ticked = boxes.filter((box) => box.checked);
    const tokens = ticked.reduce((sum, box) => sum + Number(box.dataset.tokens), 0);
    picker.querySelector("output").value = `${ticked.length} of ${boxes.length}, in ${tokens.toLocaleString("en")} tokens`;
  };
  const pick = (checked) => {
    boxes.filter((box) => !box.closest("tr").hidden).forEach((box) => (box.checked = checked));
    count();
  };
  filter?.addEventListener("input", () => {
    const words = filter.value.trim().toLowerCase();
    each("tbody tr", (row) => (row.hidden = !row.textContent.toLowerCase().includes(words)), picker);
  });
  filter?.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  each("[data-pick]", (button) => button.addEventListener("click", () => pick(button.dataset.pick === "all")), picker);
  picker.addEventListener("change", count);
  count();
}

function editRules(add) {
  const list = add.previousElementSibling;
  const blank = list.lastElementChild.cloneNode(true);
  add.addEventListener("click", () => list.appendChild(blank.cloneNode(true)).querySelector("select").focus());
  list.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-remove-rule]")) return;
    target.closest("li").remove();
    add.focus();
  });
}

/** Asks first where the form says so, and takes one press of a button for one action. */
function guardSubmit(event) {
  const { target: form, submitter } = event;
  const question = form.dataset.confirm;
  if (form.querySelector("button[aria-busy]") || (question && !confirm(question))) return event.preventDefault();
  if (submitter && form.getAttribute("method") === "post" && !("download" in form.dataset)) {
    submitter.ariaBusy = "true";
    announce("Working…");
  }
}

each("[data-fragment]", load);
each("[data-tail]", tail);
each("[data-picker]", pickTools);
each("[data-add-rule]", editRules);
each("[data-copy]", (button) => button.addEventListener("click", () => copy(button)));
addEventListener("submit", guardSubmit);
addEventListener("pageshow", () => each("button[aria-busy]", (button) => (button.ariaBusy = null)));
addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) target.form.requestSubmit();
});

if (document.querySelector("[data-running]")) pause(RUNNING_INTERVAL_MS).then(() => location.reload());
