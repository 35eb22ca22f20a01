// Calls to the server. Paths are relative, so that the page also works under a prefix.

/** On a server without auth, ?user_id=alice in the page's address picks the user. */
export const chosenUser = new URLSearchParams(location.search).get("user_id");

export async function call(method, path, body) {
  const response = await send(method, path, body);
  return response.status === 204 ? null : response.json();
}

export function memory(method, path, body, query = {}) {
  const search = new URLSearchParams(chosenUser ? { ...query, user_id: chosenUser } : query);
  return call(method, `memory${path}?${search}`, body);
}

/** Yields each server-sent event as [name, data]. EventSource can neither POST nor send a token. */
export async function* events(path, body, signal) {
  const response = await send("POST", path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const blocks = (unread + chunk.value).split(/\r?\n\r?\n/);
    unread = blocks.pop();
    for (const block of blocks) {
      const lines = block.split(/\r?\n/);
      const field = (name) => lines.filter((line) => line.startsWith(name)).map((line) => line.slice(name.length));
      const data = field("data:").join("\n").trim();
      if (data) yield [field("event:").join().trim(), JSON.parse(data)];
    }
  }
}

async function send(method, path, body, signal) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const { detail, message } = await response.json().catch(() => ({}));
  const reason = [detail, message].find((text) => typeof text === "string");
  throw Object.assign(new Error(reason ?? `The server answered ${response.status}.`), { status: response.status });
}
