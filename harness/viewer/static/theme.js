// Runs before the first paint, so that a chosen theme never flashes the other.
{
  const root = document.documentElement;
  const withStorage = (use) => { try { use(); } catch { /* A browser may forbid storage. */ } };
  withStorage(() => { if (localStorage.theme) root.dataset.theme = localStorage.theme; });
  document.addEventListener("click", ({ target }) => {
    if (!target.closest(".theme")) return;
    const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    root.dataset.theme = now === "dark" ? "light" : "dark";
    withStorage(() => { localStorage.theme = root.dataset.theme; });
  });
}
