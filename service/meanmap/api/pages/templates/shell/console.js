// Conveniences only: every page works without this.
(() => {
  const all = selector => document.querySelectorAll(selector);

  // While a job runs, refresh the live parts in place, since a reload would take the keyboard's focus away.
  async function refresh(pause) {
    await new Promise(done => setTimeout(done, pause));
    const reply = await fetch(location.origin + location.pathname + location.search, {redirect: "manual"}).catch(() => null);
    if (reply && reply.status < 500) {
      const text = (await reply.text()).replace(/<style.*?<\/style>/s, "");
      const page = new DOMParser().parseFromString(text, "text/html");
      if (!page.querySelector("[data-waiting]")) return location.reload();
      for (const part of all("[data-live]")) {
        const fresh = page.getElementById(part.id);
        if (fresh && fresh.innerHTML !== part.innerHTML && !part.contains(document.activeElement)) {
          part.replaceChildren(...fresh.childNodes);
        }
      }
    }
    refresh(Math.min(1.3 * pause, 3000));
  }
  if (all("[data-waiting]").length) refresh(300);

  // A browser shows no answer to an upload that is refused midway, so the size is checked first.
  for (const input of all("input[type=file]")) {
    input.addEventListener("change", () => {
      const most = Number(input.dataset.most), over = most && input.files[0]?.size > most;
      input.setCustomValidity(over ? `This file is over the limit of ${most.toLocaleString("en")} bytes.` : "");
    });
  }

  // Show that a form is on its way, and send it only once.
  addEventListener("submit", event => {
    if (event.target.method !== "post") return;
    if (event.target.ariaBusy) event.preventDefault();
    event.target.ariaBusy = "true";
  });
  const idle = () => all("form[aria-busy]").forEach(form => form.ariaBusy = null);
  addEventListener("pageshow", idle);
  addEventListener("input", idle);

  // A hundred columns of votes are ticked by a part of their name, and not one by one.
  for (const sieve of all(".sieve")) {
    const list = sieve.nextElementSibling, filter = sieve.querySelector("input");
    const boxes = [...list.querySelectorAll("[type=checkbox]")], row = box => box.closest(".options > *");
    const count = () => sieve.querySelector("output").value = `${boxes.filter(box => box.checked).length} of ${boxes.length} ticked`;
    filter.addEventListener("input", () => {
      const words = filter.value.toLowerCase().split(/\s+/);
      for (const box of boxes) row(box).hidden = !words.every(word => row(box).textContent.toLowerCase().includes(word));
    });
    filter.addEventListener("keydown", event => event.key === "Enter" && event.preventDefault());  // it would send the form
    for (const button of sieve.querySelectorAll("button")) {
      button.addEventListener("click", () => {
        for (const box of boxes) if (!row(box).hidden) box.checked = button.dataset.ticks === "all";
        count();
      });
    }
    list.addEventListener("change", count);
    addEventListener("pageshow", count);
    sieve.hidden = false;
  }

  for (const button of all("[data-back]")) {
    button.hidden = history.length < 2;
    button.addEventListener("click", () => history.back());
  }

  for (const button of all("[data-copies]")) {
    button.hidden = !navigator.clipboard;
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(document.getElementById(button.dataset.copies).textContent);
      button.textContent = "Copied";
    });
  }
})();
