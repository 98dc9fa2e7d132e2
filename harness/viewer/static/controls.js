// Tooltips, tabs, hints on wide tables, and sorting in a static site. Text from the database is only ever set as textContent.
{
  const tip = document.querySelector(".tip");
  function showTip({ target, clientX, clientY }) {
    const text = target.closest?.("[data-tip]")?.dataset.tip;
    tip.hidden = !text;
    if (!text) return;
    const box = target.getBoundingClientRect();
    const [x, y] = [clientX ?? box.left, clientY ?? box.top]; // The keyboard has no pointer.
    Object.assign(tip, { textContent: text }).style.left = 0;
    tip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${y > tip.offsetHeight + 20 ? y - tip.offsetHeight - 10 : y + 18}px`;
  }
  for (const kind of ["pointermove", "pointerdown", "focusin"]) document.addEventListener(kind, showTip);

  function markWideTables() {
    for (const frame of document.querySelectorAll(".scroll")) frame.toggleAttribute("data-wide", frame.scrollWidth > frame.clientWidth + 1);
  }
  for (const kind of ["refreshed", "toggle"]) document.addEventListener(kind, markWideTables, true);
  new ResizeObserver(markWideTables).observe(document.body);

  for (const notice of document.querySelectorAll("[data-if-asked]")) notice.hidden = !new URLSearchParams(location.search).has(notice.dataset.ifAsked);
  document.addEventListener("scroll", () => { tip.hidden = true; });

  function showTab(button) {
    const buttons = [...button.parentElement.children];
    button.closest("[data-tabs]").querySelectorAll("[data-panel]").forEach((panel, place) => {
      panel.hidden = buttons[place] !== button;
      buttons[place].ariaPressed = !panel.hidden;
    });
  }

  function sortBy(heading) {
    const order = { ascending: "descending", descending: "ascending" }[heading.ariaSort] ?? heading.dataset.first;
    for (const other of heading.parentElement.children) other.ariaSort = other === heading ? order : null;
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].map((row) => ({ row, ...row.cells[heading.cellIndex].dataset }));
    const sign = order === "ascending" ? 1 : -1;
    rows.sort((a, b) => sign * (a.text?.localeCompare(b.text) ?? a.value - b.value));
    for (const { row } of rows) body.append(row);
  }

  document.addEventListener("click", (event) => {
    const tab = event.target.closest("[data-tabs] .switch button");
    if (tab) showTab(tab);
    const heading = event.target.closest("[data-static] [data-sortable] th[data-first]");
    if (heading) {
      event.preventDefault();
      sortBy(heading);
    }
  });
}
