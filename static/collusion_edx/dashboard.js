// Follows running jobs, keeps what was typed when a page reloads, and unfolds answers for printing.
// Every page works without it.
(() => {
  "use strict";

  const root = document.getElementById("collusion-edx");
  const LONGEST_WAIT = 10000;
  const DOUBLE_CLICK = 2000;
  const DRAFT = `collusion-edx:${location.pathname}`;
  const SENT = "collusion-edx:sent";

  const fields = () => [...root.querySelectorAll("input:not([type=hidden]), select, textarea")].filter((f) => f.form);
  const ticked = (field) => field.type === "checkbox" || field.type === "radio";
  const lasts = (field) => "cxDraft" in field.form.dataset;
  const nameOf = (form) => form.dataset.cxDraft ?? form.getAttribute("action");
  const keyOf = (field) => JSON.stringify([nameOf(field.form), field.name, ticked(field) && field.value]);

  function edited(field) {
    if (ticked(field)) return field.checked !== field.defaultChecked;
    if (!field.options) return field.value !== field.defaultValue;
    return field.selectedIndex !== Math.max([...field.options].findIndex((option) => option.defaultSelected), 0);
  }

  // Only the server's word ends a draft: the form may have met a login page or an error instead.
  const sent = JSON.parse(sessionStorage.getItem(SENT));
  sessionStorage.removeItem(SENT);
  if (sent && "cxReceived" in root.dataset) {
    const typed = Object.entries(JSON.parse(sessionStorage.getItem(sent.page) ?? "{}"));
    store(sent.page, Object.fromEntries(typed.filter(([key]) => JSON.parse(key)[0] !== sent.form)));
  }

  // What was typed, by field. It also holds that of fields which the page lacks while names are hidden.
  const draft = JSON.parse(sessionStorage.getItem(DRAFT) ?? "{}");

  // A form with `data-cx-draft` keeps what was typed until the server has it, through any reload or a new login.
  // Other forms keep it only through the page's own reloads: their values may have been changed by a colleague.
  function keepDraft(all) {
    for (const field of fields().filter((field) => (all || lasts(field)) && !field.disabled)) {
      // A form that was refused comes back filled in, and nothing in it is saved.
      const refused = field.form.querySelector("[aria-invalid]") || (lasts(field) && field.form.querySelector("[role=alert]"));
      if (edited(field) || refused) draft[keyOf(field)] = ticked(field) ? field.checked : field.value;
      else delete draft[keyOf(field)];
    }
    store(DRAFT, draft);
  }

  function store(name, values) {
    if (Object.keys(values).length) sessionStorage.setItem(name, JSON.stringify(values));
    else sessionStorage.removeItem(name);
  }

  function restoreDraft() {
    for (const field of fields()) {
      const key = keyOf(field);
      if (!(key in draft)) continue;
      if ("cxNamesHidden" in root.dataset && "cxNames" in field.dataset) {
        // The form waits until the names are shown again: sent now, it would go without what was typed.
        Object.assign(field, { value: "", placeholder: root.dataset.cxNamesHidden, disabled: true });
        field.form.querySelectorAll("button").forEach((button) => (button.disabled = true));
      } else {
        field[ticked(field) ? "checked" : "value"] = draft[key];
        if (!lasts(field)) delete draft[key];
        if (edited(field)) field.closest("details")?.setAttribute("open", "");
      }
    }
    store(DRAFT, draft);
  }

  const sentAt = new WeakMap();

  function submit(event) {
    const form = event.target;
    if (event.timeStamp - sentAt.get(form) < DOUBLE_CLICK) return event.preventDefault();
    sentAt.set(form, event.timeStamp);
    keepDraft("cxReturns" in form.dataset);
    if (form.dataset.cxDraft) store(SENT, { page: DRAFT, form: form.dataset.cxDraft });
  }

  async function follow(panel, wait) {
    try {
      const response = await fetch(panel.dataset.cxPoll, { redirect: "manual" });
      // Signed out, or no longer staff: the page itself will say so.
      const refused = response.type === "opaqueredirect" || response.status === 404;
      const job = refused ? { active: false } : await response.json();
      if (job.active) {
        const status = panel.querySelector("[role=status]");
        // Screen readers announce every write, changed or not.
        if (status.textContent !== job.text) status.textContent = job.text;
        if (job.progress) panel.querySelector("progress").value = job.progress;
      } else if (!fields().some((field) => field === document.activeElement && edited(field))) {
        keepDraft(true);
        location.reload();
        return;
      }
    } catch {
      // The server is away for a moment. Ask again.
    }
    setTimeout(follow, wait, panel, Math.min(wait * 1.1, LONGEST_WAIT));
  }

  root.addEventListener("submit", submit);
  root.addEventListener("input", () => keepDraft(false));
  root.querySelectorAll("[data-cx-poll]").forEach((panel) => setTimeout(follow, 300, panel, 600));
  addEventListener("beforeprint", () => root.querySelectorAll(".cx-sheet").forEach((sheet) => (sheet.open = true)));
  restoreDraft();
})();
