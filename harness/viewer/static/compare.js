// Draws the chosen schemes on a radar, and in a table.
{
  const RADIUS = 140;
  const pickers = () => [...document.querySelectorAll(".pickers select")];
  const read = () => JSON.parse(document.getElementById("schemes").textContent);
  let data = read();

  function add(parent, name, attributes = {}, text = "") {
    const element = parent.appendChild(document.createElementNS(parent.namespaceURI, name));
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    return element;
  }

  function drawRadar(chosen) {
    const radar = document.querySelector(".radar");
    const point = (spoke, share) => {
      const angle = (2 * Math.PI * spoke) / data.axes.length;
      return [RADIUS * share * Math.sin(angle), -RADIUS * share * Math.cos(angle)];
    };
    radar.replaceChildren();
    for (const share of [0.25, 0.5, 0.75, 1]) add(radar, "polygon", { class: "grid", points: data.axes.map((_, spoke) => point(spoke, share)).join(" ") });
    const outward = data.axes.map(({ title, distance }, spoke) => {
      const worst = Math.max(1, Math.ceil(1.25 * Math.max(0, ...chosen.map(({ values }) => values[spoke]))));
      const [[x2, y2], [x, y]] = [point(spoke, 1), point(spoke, 1.17)];
      add(radar, "line", { class: "grid", x2, y2 });
      add(radar, "text", { x: 1.2 * x, y: y - 3 }, title);
      add(radar, "text", { class: "tick", x: 1.2 * x, y: y + 11 }, distance ? `${worst}% → 0` : "0 → 100%");
      return (value) => (distance ? 1 - value / worst : value / 100);
    });
    for (const { slot, name, values, intervals } of chosen) {
      const corners = values.map((value, spoke) => point(spoke, outward[spoke](value)));
      add(radar, "polygon", { class: `shape s${slot}`, points: corners.join(" ") });
      corners.forEach(([cx, cy], spoke) => {
        const tip = `${name}\n${data.axes[spoke].title}: ${values[spoke].toFixed(1)}% (${intervals[spoke]})`;
        add(radar, "circle", { class: `dot s${slot}`, cx, cy, r: 4, "data-tip": tip });
      });
    }
  }

  function drawTable(chosen) {
    const table = document.querySelector(".compared");
    table.replaceChildren();
    const head = add(add(table, "thead"), "tr");
    add(head, "th", {}, "%, with its 95% interval");
    for (const { slot, id, name, about, link } of chosen) {
      const cell = add(head, "th", { class: `n s${slot}`, "data-tip": name });
      add(cell, "a", { href: link }, `#${id}`);
      add(cell, "small", {}, about);
    }
    const body = add(table, "tbody");
    data.axes.forEach(({ title, kind, distance }, spoke) => {
      const row = add(body, "tr");
      add(add(row, "th", {}, title), "small", {}, kind);
      const best = Math[distance ? "min" : "max"](...chosen.map(({ values }) => values[spoke]));
      for (const { values, intervals } of chosen) {
        add(add(row, "td", { class: values[spoke] === best ? "n main" : "n" }, values[spoke].toFixed(1)), "small", {}, intervals[spoke]);
      }
    });
  }

  function draw() {
    const picked = pickers().map((picker, slot) => ({ slot, ...data.schemes.find(({ id }) => id === Number(picker.value)) }));
    const chosen = picked.filter(({ id }) => id);
    drawRadar(chosen);
    drawTable(chosen);
  }

  function offer(wanted = data.chosen) {
    pickers().forEach((picker, slot) => {
      picker.replaceChildren(new Option("None", 0));
      for (const { id, name } of data.schemes) picker.add(new Option(name, id, false, id === wanted[slot]));
    });
    if (data.schemes.length) draw();
  }

  // A static site has differences only for the schemes that its page was written for.
  function showDifferences(ids) {
    const theirs = `${ids}` === `${data.chosen}`;
    for (const part of document.querySelectorAll("[data-chosen]")) part.hidden = !theirs;
    document.querySelector("[data-unchosen]").hidden = theirs;
  }

  const isStatic = "static" in document.documentElement.dataset;
  document.addEventListener("change", () => {
    const ids = pickers().map((picker) => Number(picker.value)).filter(Boolean);
    draw();
    if (!isStatic) return document.dispatchEvent(new CustomEvent("chosen", { detail: `?ids=${ids.length > 1 ? ids : [...ids, 0]}` }));
    history.replaceState(null, "", `?ids=${ids}`);
    showDifferences(ids);
  });
  document.addEventListener("refreshed", () => offer((data = read()).chosen));
  const asked = isStatic && new URLSearchParams(location.search).get("ids")?.split(",").map(Number).filter(Boolean);
  offer(asked || data.chosen);
  if (asked && data.schemes.length) showDifferences(asked);
}
