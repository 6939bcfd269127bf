// Requests to the inspector's server.

export class Refusal extends Error {}

async function request(path, options) {
  const response = await fetch(`api/${path}`, options);
  if (response.status === 400) throw new Refusal((await response.json()).error);
  if (!response.ok) throw new Refusal("The inspector failed. Its terminal says why.");
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => request(`${path}?${new URLSearchParams(query)}`);

export const post = (path, body = {}) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
