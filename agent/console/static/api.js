// Calls to the service. The browser attaches the password that it asked for with the page.

// Relative to the page, for a proxy's prefix; and without any password in its address, which fetch refuses.
const address = (path) => new URL(path, location.origin + location.pathname);

export class ServiceError extends Error {}

export const userPath = (prefix, user) => `${prefix}/users/${encodeURIComponent(user)}`;

export async function call(method, path, body) {
  const options = { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(address(path), options).catch(() => {
    throw new ServiceError("The service cannot be reached.");
  });
  const answer = await response.json().catch(() => ({ error: `The service answered ${response.status}.` }));
  if (answer.error) throw new ServiceError(answer.error);
  return answer;
}

export const get = (path, query) => call("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

/** A function from each of these ids to its item. One that has left the catalog goes by its id. */
export async function lookUp(ids) {
  const wanted = [...new Set(ids.filter(Boolean))];
  const { items } = wanted.length ? await call("POST", "console/items", wanted) : { items: [] };
  const found = new Map(items.map((item) => [item.id, item]));
  return (id) => found.get(id) ?? { id, name: id, lat: null };
}
