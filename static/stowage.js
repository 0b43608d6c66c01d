// @ts-check
// Keeps an open page current. Pages are whole without it.

/** A page rests this many times as long as its last refresh took. */
const REST = 10;

/**
 * Makes `live` look like `fresh` by changing only what differs, which keeps the scroll position,
 * the focus and whatever is folded or unfolded.
 * @param {Node} live
 * @param {Node} fresh
 */
function morph(live, fresh) {
  if (live instanceof Element && fresh instanceof Element) {
    for (const name of live.getAttributeNames()) {
      if (name !== "open" && !fresh.hasAttribute(name)) live.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (live.getAttribute(name) !== value) live.setAttribute(name, value);
    }
  } else if (live.nodeValue !== fresh.nodeValue) {
    live.nodeValue = fresh.nodeValue;
  }
  const children = [...fresh.childNodes];
  children.forEach((child, index) => {
    const own = live.childNodes[index];
    if (!own) live.appendChild(child);
    else if (own.nodeName === child.nodeName) morph(own, child);
    else own.replaceWith(child);
  });
  while (live.childNodes.length > children.length) live.lastChild?.remove();
}

/**
 * @param {string} address
 * @returns {Promise<string>}
 */
async function load(address) {
  const reply = await fetch(address, { signal: AbortSignal.timeout(30_000) });
  const text = await reply.text();
  // Neither a refusal nor what a proxy says in the server's place may replace the last good data.
  if (!reply.ok && !text.includes("data-live")) throw new Error(reply.statusText, { cause: reply.status });
  return text;
}

/**
 * Fetches the page again if the cluster has changed.
 * @param {HTMLElement} sections
 */
async function refresh(sections) {
  const pulse = `/pulse?cluster=${encodeURIComponent(sections.dataset.cluster ?? "")}`;
  if (!document.body.classList.contains("panel") && (await load(pulse)) === sections.dataset.pulse) return;
  const fresh = new DOMParser().parseFromString(await load(location.href), "text/html");
  // While the server is starting or busy, the last good data says more than its apology.
  if (sections.children.length > 0 && fresh.querySelector("#sections[data-waiting]")) throw new Error("not ready");
  for (const region of document.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(region.id);
    if (replacement) morph(region, replacement);
  }
}

/**
 * @param {HTMLElement} sections
 * @param {HTMLElement} away
 */
async function follow(sections, away) {
  let heard = new Date();
  let rest = 0;
  while (Number(sections.dataset.refresh) > 0) {
    await new Promise((wake) => setTimeout(wake, Math.max(rest, Number(sections.dataset.refresh) * 1000 - 500)));
    if (document.hidden) continue;
    const began = performance.now();
    try {
      await refresh(sections);
      heard = new Date();
      away.hidden = true;
      rest = Math.min(10_000, (performance.now() - began) * REST);
    } catch (error) {
      const isRefused = error instanceof Error && (error.cause === 401 || error.cause === 403);
      const cause = isRefused ? "Your sign-in or this link is no longer valid." : "Stowage does not answer.";
      away.lastElementChild?.replaceChildren(`${cause} This is what it said at ${heard.toLocaleTimeString()}.`);
      away.hidden = false;
      rest = 2000;
    }
  }
}

for (const snippet of document.querySelectorAll("textarea[data-panel]")) {
  if (snippet instanceof HTMLTextAreaElement) snippet.value = snippet.value.replace('src="/', `src="${location.origin}/`);
}

const sections = document.getElementById("sections");
const away = document.getElementById("away");
if (sections && away) follow(sections, away);
