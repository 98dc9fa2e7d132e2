// Follows a running campaign. It asks for the page again, and changes only what the server has changed,
// so the reader's scrolling, folds, tabs and typing stay as they are.
{
  const PAUSE = 2000;
  const main = document.querySelector("main");
  let served = main.cloneNode(true);
  let servedAt = new URL(location);
  let latest = 0;

  function patch(node, before, after) {
    if (before.isEqualNode(after)) return;
    const same = before.nodeType === Node.ELEMENT_NODE && before.nodeName === after.nodeName && before.id === after.id;
    if (!same || node.childNodes.length !== before.childNodes.length) return node.replaceWith(after.cloneNode(true));
    for (const name of new Set([...before.getAttributeNames(), ...after.getAttributeNames()])) {
      const value = after.getAttribute(name);
      if (value === null) node.removeAttribute(name);
      else if (value !== before.getAttribute(name)) node.setAttribute(name, value);
    }
    const [shown, old, fresh] = [node, before, after].map((parent) => [...parent.childNodes]);
    fresh.forEach((child, place) => (old[place] ? patch(shown[place], old[place], child) : node.append(child.cloneNode(true))));
    shown.slice(fresh.length).forEach((child) => child.remove());
  }

  // What the server chose, such as the latest campaign or steps, goes into the address, so that it stays chosen.
  function pin() {
    if (served.dataset.address) history.replaceState(null, "", served.dataset.address + location.hash);
    servedAt = new URL(location);
  }

  async function refresh() {
    const turn = ++latest;
    const response = await fetch(location.href).catch(() => null);
    const html = response?.ok && (await response.text().catch(() => null));
    if (turn !== latest) return;
    document.documentElement.toggleAttribute("data-offline", !html);
    document.querySelector(".connection").textContent = html ? "Live" : "Not updating";
    const fresh = html && new DOMParser().parseFromString(html, "text/html").querySelector("main");
    if (!fresh || fresh.isEqualNode(served)) return;
    patch(main, served, fresh);
    served = fresh;
    pin();
    document.dispatchEvent(new Event("refreshed"));
  }

  async function follow() {
    const start = performance.now();
    if (!document.hidden) await refresh();
    setTimeout(follow, Math.max(PAUSE, 10 * (performance.now() - start))); // A large page must not starve the grader.
  }

  // A link was made for the page as it was served. An earlier click may still be on its way, so only its changes count.
  function withChanges(link) {
    const [target, address] = [new URL(link), new URL(location)];
    for (const name of new Set([...servedAt.searchParams.keys(), ...target.searchParams.keys()])) {
      const value = target.searchParams.get(name);
      if (value === null) address.searchParams.delete(name);
      else if (value !== servedAt.searchParams.get(name)) address.searchParams.set(name, value);
    }
    return Object.assign(address, { pathname: target.pathname, hash: target.hash });
  }

  async function go(address) {
    history.pushState(null, "", address);
    await refresh();
    document.getElementById(location.hash.slice(1))?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-in-place]");
    if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(withChanges(link.href));
  });
  document.addEventListener("chosen", ({ detail }) => go(detail));
  addEventListener("popstate", refresh);
  pin();
  setTimeout(follow, PAUSE);
}
