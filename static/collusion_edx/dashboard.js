// Follows running jobs, and unfolds answers for printing. Every page works without it.
(() => {
  "use strict";

  const root = document.getElementById("collusion-edx");
  const LONGEST_WAIT = 10000;

  function typing() {
    const field = root.querySelector("input:focus");
    return field !== null && field.value !== field.defaultValue;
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
      } else if (!typing()) {
        location.reload();
        return;
      }
    } catch {
      // The server is away for a moment. Ask again.
    }
    setTimeout(follow, wait, panel, Math.min(wait * 1.1, LONGEST_WAIT));
  }

  root.querySelectorAll("[data-cx-poll]").forEach((panel) => setTimeout(follow, 300, panel, 600));
  addEventListener("beforeprint", () => root.querySelectorAll(".cx-sheet").forEach((sheet) => (sheet.open = true)));
})();
