// The address after `#` holds all that a reload, Back or a copied link must bring back: `#/jobs/ID?answer=ID`.

export function currentAddress() {
  const { pathname, searchParams } = new URL(location.hash.slice(1) || "/", location.origin);
  const [, section, id = ""] = pathname.split("/");
  return { section: section || "jobs", id: decodeURIComponent(id), query: Object.fromEntries(searchParams) };
}

export function addressOf(section, id = "", query = {}) {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `#/${section}${id && `/${encodeURIComponent(id)}`}${parameters.size ? `?${parameters}` : ""}`;
}

// Notes a page's state without leaving it. After Back, the address may be another page's already.
export function keepInAddress(query, ownId = currentAddress().id) {
  const { section, id } = currentAddress();
  if (id === ownId) history.replaceState(history.state, "", addressOf(section, id, query));
}
