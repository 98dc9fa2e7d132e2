// The transcript's search and folds. The server finds matches; in a static site, this script does.
{
  const form = document.querySelector(".search");
  const steps = () => [...document.querySelectorAll(".transcript > li[id]")];

  function highlight(words) {
    const ranges = [];
    for (const step of words ? steps().filter((step) => !step.hidden) : []) {
      const texts = document.createTreeWalker(step.lastElementChild, NodeFilter.SHOW_TEXT);
      for (let text; ranges.length < 5000 && (text = texts.nextNode()); ) {
        const lower = text.data.toLowerCase();
        for (let at = lower.indexOf(words); at >= 0; at = lower.indexOf(words, at + words.length)) {
          ranges.push(new StaticRange({ startContainer: text, startOffset: at, endContainer: text, endOffset: at + words.length }));
        }
      }
    }
    CSS.highlights?.set("found", new Highlight(...ranges.slice(0, 5000)));
  }

  function filter(words) {
    for (const step of steps()) {
      const texts = step.querySelectorAll(":scope > details > pre, :scope > .prose, :scope > .remark > :not(.kind)");
      step.hidden = ![...texts].some((text) => text.textContent.toLowerCase().includes(words)) && Boolean(words);
      if (words) step.querySelector("details")?.toggleAttribute("open", !step.hidden);
    }
    form.querySelector("output").textContent = words && `${steps().filter((step) => !step.hidden).length} matching`;
    highlight(words);
  }

  if ("static" in document.documentElement.dataset) {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      filter(form.q.value.trim().toLowerCase());
    });
    form.q.addEventListener("input", () => form.q.value || filter(""));
    // A step's number shows it among the others.
    document.addEventListener("click", ({ target }) => target.closest(".gutter a") && filter((form.q.value = "")));
  }
  form.querySelector("[data-unfold]").addEventListener("click", ({ target }) => {
    const open = target.toggleAttribute("data-open");
    target.textContent = open ? "Fold all" : "Unfold all";
    for (const fold of document.querySelectorAll(".transcript details")) fold.open = open;
  });
  document.getElementById(location.hash.slice(1))?.closest("li")?.querySelector("details")?.toggleAttribute("open", true);
  const highlightAsked = () => highlight(form.q.defaultValue.toLowerCase());
  document.addEventListener("refreshed", highlightAsked);
  highlightAsked();
}
