// Runs, through LangGraph's own API. A run goes on if the page is closed, and can be joined again.

import { chosenUser, eventsOf, send } from "./api.js";
import { allowedTools } from "./tools.js";

/** `given` is an `input` or a `command`. Gives the run's `id` and its `events`. */
export async function startRun(threadId, given) {
  const response = await send("POST", `threads/${threadId}/runs/stream`, {
    body: {
      assistant_id: "threadkeep",
      stream_mode: ["messages-tuple", "values"],
      stream_resumable: true,
      on_disconnect: "continue",
      context: { user_id: chosenUser ?? undefined, allowed_tools: allowedTools() },
      ...given,
    },
  });
  return { id: response.headers.get("Content-Location").split("/").at(-1), events: withoutRepeats(response) };
}

/** Its events come again from the first. */
export async function joinRun(threadId, id) {
  const response = await send("GET", `threads/${threadId}/runs/${id}/stream`, { headers: { "Last-Event-ID": "-1" } });
  return { id, events: withoutRepeats(response) };
}

export async function stopRun(threadId, id) {
  await send("POST", `threads/${threadId}/runs/${id}/cancel`).catch((error) => {
    if (![404, 409].includes(error.status)) throw error; // those mean that it has just ended
  });
}

/** An event that happens while a run is being joined is both replayed and sent live. */
async function* withoutRepeats(response) {
  const seen = new Set();
  for await (const event of eventsOf(response)) {
    if (!event.id || !seen.has(event.id)) yield event;
    seen.add(event.id);
  }
}
