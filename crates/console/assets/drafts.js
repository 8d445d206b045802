// Keeps what was typed into any form, in this tab and for this person, and puts it back. It never sends a form.
//
// Each entry of the tab's history has its own draft, for Back, Forward and Reload. A page that is opened anew gets
// the latest draft of its form, unless that one is finished.

// Gateways under different paths of one host share the storage.
const STORAGE_KEY = `toolgate-drafts${new URL("..", import.meta.url).pathname.slice(0, -1)}`;
const MAX_DRAFTS = 60;
const SECRET_WORD = "(secret|password|passwd|passphrase|token|api[_-]?key|private[_-]?key|access[_-]?key|authorization)";
const SECRET_NAME = new RegExp(`${SECRET_WORD}(?![a-z])`, "i");
const SECRET_TEXT = new RegExp(
  String.raw`${SECRET_WORD}([_-]?(key|confirm|value))?"?\s*[:=](?!=)|\b(tg_|gh[opsur]_|github_pat_|glpat-|xox[abprs]-|sk[-_]|AKIA)[\w-]{16}|\bbearer \S{16}|\beyJ[\w-]{16,}\.|-----BEGIN|[?&](key|sig)=|://[^/\s:]+:[^/\s]+@`,
  "i",
);
const KEPT_CONTROLS = `:is(
  input:not([type=hidden], [type=password], [type=file], [type=submit]), select, textarea, [name=etag], [data-kept-with]
)[name]:enabled`;

const { person } = document.body.dataset;
const address = new URL(location);
const wasDone = address.searchParams.has("said") || document.querySelector("[data-once]") !== null;
const wasUnsent = address.searchParams.has("unsent");
const isRevisit = performance.getEntriesByType("navigation").some(({ type }) => type !== "navigate");
const entry = history.state?.entry ?? crypto.getRandomValues(new Uint32Array(2)).join("-");
const page = addressWithout("said", "unsent", "shown", "result");

function addressWithout(...names) {
  const url = new URL(address);
  names.filter((name) => url.searchParams.has(name)).forEach((name) => url.searchParams.delete(name));
  return url.pathname + url.search;
}

/** A browser may refuse storage, or have none left. Forms then work without drafts. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

const stored = () => withStorage((storage) => JSON.parse(storage.getItem(STORAGE_KEY)));
const forgetAll = () => withStorage((storage) => storage.removeItem(STORAGE_KEY));
const mine = () => (stored()?.person === person ? stored() : { person, drafts: [] });

function update(change) {
  const state = mine();
  change(state);
  // When storage is full, the oldest make way.
  for (let kept = MAX_DRAFTS; kept >= 1; kept = Math.floor(kept / 2)) {
    const text = JSON.stringify({ ...state, drafts: state.drafts.slice(-kept) });
    if (withStorage((storage) => storage.setItem(STORAGE_KEY, text) ?? true)) return;
  }
  forgetAll();
}

const forget = (isGone) => update((state) => (state.drafts = state.drafts.filter((draft) => !isGone(draft))));
const isTick = (control) => control.type === "checkbox" || control.type === "radio";

function valueOf(control) {
  if (isTick(control)) return control.checked;
  if (control.options) return [...control.selectedOptions].map((option) => option.value);
  // A hidden field that describes another, as a digest does, is as secret as that one.
  if (control.dataset.keptWith && valueOf(control.form.elements[control.dataset.keptWith]) === null) return null;
  // The box for JSON repeats the other fields.
  const controls = control.name === "json" ? [...control.form.elements] : [control];
  const isNamedSo = controls.some(({ name }) => SECRET_NAME.test(name.replace(/([a-z])([A-Z])/g, "$1_$2")));
  const isSecret = control.closest("[data-secret]") || isNamedSo || SECRET_TEXT.test(control.value);
  return isSecret && control.value ? null : control.value;
}

function setValue(control, value) {
  if (isTick(control)) control.checked = value;
  else if (!control.options) control.value = value;
  else for (const option of control.options) option.selected = value.includes(option.value);
}

/** The forms of this page that go to one address. A field may be named `action`, and hide that property. */
class Forms {
  constructor(key, action) {
    Object.assign(this, { key, action, forms: [] });
  }

  all(selector) {
    return this.forms.flatMap((form) => [...form.querySelectorAll(selector)]);
  }

  /** The lists to which a button adds rows. */
  lists() {
    return this.all("[data-add-rule]").map((button) => button.previousElementSibling);
  }

  /** Each with a name that tells it from the others, also where names repeat. */
  controls() {
    const counts = new Map();
    return this.all(KEPT_CONTROLS).map((control) => {
      const name = JSON.stringify(isTick(control) ? [control.name, control.value] : [control.name]);
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return [`${name}${counts.get(name)}`, control];
    });
  }

  content() {
    const values = this.controls().map(([name, control]) => [name, valueOf(control)]);
    return { rows: this.lists().map((list) => list.children.length), values: Object.fromEntries(values) };
  }

  begin() {
    this.first = this.last = JSON.stringify(this.content());
  }

  save(isFinished) {
    const draft = { entry, key: this.key, address: addressWithout("said", "unsent"), isFinished, ...this.content() };
    update((state) => {
      state.drafts = [...state.drafts.filter((other) => other.entry !== entry || other.key !== this.key), draft];
    });
  }

  saveIfChanged() {
    const now = JSON.stringify(this.content());
    if (now !== this.last) this.save(now === this.first && !("answer" in document.body.dataset));
    this.last = now;
  }

  /** Whether that changed anything. */
  restore({ rows, values }) {
    this.lists().forEach((list, index) => {
      while (list.children.length > rows[index]) list.lastElementChild.remove();
      while (list.children.length < rows[index]) list.append(list.lastElementChild.cloneNode(true));
    });
    const differs = ([name, control]) => (values[name] ?? null) !== null && `${values[name]}` !== `${valueOf(control)}`;
    const changed = this.controls().filter(differs);
    for (const [name, control] of changed) {
      setValue(control, values[name]);
      for (let box = control.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
    }
    // Once for each name, since a list may have thousands of ticks.
    const announced = new Map(changed.map(([, control]) => [control.name, control]));
    announced.forEach((control) => control.dispatchEvent(new Event("change", { bubbles: true })));
    this.isOutdated = announced.has("etag");
    this.lacksSecrets = Object.values(values).includes(null) || this.takesSecrets();
    this.last = JSON.stringify(this.content());
    return this.last !== this.first;
  }

  takesSecrets() {
    return this.all("[type=password], [type=file]").length > 0;
  }
}

function findForms() {
  const found = new Map();
  for (const form of document.querySelectorAll("main form")) {
    // Otherwise the browser keeps its own copy of what was typed, and shows it to whoever presses Back.
    form.setAttribute("autocomplete", "off");
    const action = new URL(form.getAttribute("action") ?? "", location).pathname;
    const key = `${page} ${form.getAttribute("method") ?? "get"} ${action}`;
    if (!found.has(key)) found.set(key, new Forms(key, action));
    found.get(key).forms.push(form);
  }
  return [...found.values()].filter((forms) => forms.controls().length > 0);
}

function sayRestored(restored) {
  const sentences = [
    "What you typed here earlier is back in the form.",
    restored.some((forms) => forms.isOutdated) && "What is stored has changed since, so this draft can't be saved over it.",
    restored.some((forms) => forms.lacksSecrets) && "A draft holds no secret and no file, so give those again if they are missing.",
  ];
  const note = Object.assign(document.createElement("p"), { className: "aside", role: "status" });
  const link = Object.assign(document.createElement("a"), { href: page, textContent: "Start over" });
  link.addEventListener("click", () => forget(({ key }) => restored.some((forms) => forms.key === key)));
  note.append(`${sentences.filter(Boolean).join(" ")} `, link);
  document.querySelector("main").prepend(note);
}

/** Takes note of what became of the form that was last sent. Returns whether this page is its answer. */
function settleSent() {
  const { sent } = mine();
  const isAnswer = sent !== undefined && !isRevisit && !wasUnsent && "answer" in document.body.dataset;
  update((state) => {
    delete state.sent;
    if (wasDone) state.drafts = state.drafts.filter(({ key }) => key !== sent);
    if (!isAnswer || document.querySelector("[data-failure]")) return;
    state.drafts.filter(({ key }) => key === sent).forEach((draft) => (draft.isFinished = true));
  });
  return isAnswer;
}

function restoreAll(everyForms, isAnswer) {
  const { drafts } = mine();
  const restored = everyForms.filter((forms) => {
    forms.begin();
    if (isAnswer && forms.action === address.pathname) {
      // After a mistake, or a preview of what is yet to be saved, the work goes on.
      forms.save(!document.querySelector("#problem, [aria-invalid=true]") && forms.all("[name=etag]").length === 0);
      return false;
    }
    const draft = drafts.findLast((one) => one.key === forms.key && (!isRevisit || one.entry === entry));
    if (!draft || (draft.isFinished && !isRevisit)) return false;
    // The gateway has kept the preview, with the file and the secret that a draft can't hold.
    if (forms.takesSecrets() && !isRevisit && draft.address !== page && !address.searchParams.has("shown")) {
      location.replace(draft.address);
      return false;
    }
    const hasChanged = forms.restore(draft);
    if (!isRevisit) forms.save(false);
    return hasChanged;
  });
  if (restored.length > 0) sayRestored(restored);
}

function keepDrafts() {
  // This also turns an answer that the gateway could not keep into a plain page, which a reload does not send again.
  history.replaceState({ ...history.state, entry }, "", addressWithout("said", "unsent") + address.hash);
  const [everyForms, isAnswer] = [findForms(), settleSent()];
  document.querySelectorAll("[data-earlier]").forEach((note) => (note.hidden = isAnswer));
  restoreAll(everyForms, isAnswer);

  for (const type of ["input", "change", "click"]) {
    addEventListener(type, () => everyForms.forEach((forms) => forms.saveIfChanged()));
  }
  addEventListener("submit", ({ target: form, defaultPrevented }) => {
    if (defaultPrevented || "download" in form.dataset) return;
    const forms = everyForms.find((one) => one.forms.includes(form));
    if (form.getAttribute("method") !== "post") return forget(({ key }) => key === forms?.key);
    forms?.save(false);
    update((state) => (state.sent = forms?.key ?? ""));
  });
  addEventListener("pagehide", () => document.querySelectorAll("[data-once]").forEach((secret) => secret.remove()));
  // The browser kept this page alive, and meanwhile someone signed out or in.
  addEventListener("pageshow", ({ persisted }) => persisted && stored()?.person !== person && location.reload());
}

if (person === undefined) forgetAll();
else keepDrafts();
