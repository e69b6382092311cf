// Paths are relative, so the page works under any route prefix.

const RECONNECT_MS = 1000;

export class Refused extends Error {
  constructor(status, { message = `The server answered ${status}.`, code } = {}) {
    super(message);
    Object.assign(this, { status, code });
  }
}

export const setKey = (key) => sessionStorage.setItem("key", key);
export const hasKey = () => sessionStorage.getItem("key") !== null;

export async function request(path, options = {}) {
  const key = sessionStorage.getItem("key").replace(/[^ -~]/g, "");
  const response = await fetch(`v1/${path}`, {
    ...options,
    headers: { Authorization: `Bearer ${key}`, ...options.headers },
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refused(response.status, body.error);
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body = {}) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  return (await request(path, { method: "POST", body: sent })).json();
}

/** Tells `story` each event after its last one, and returns the run once it has ended.
 *  EventSource cannot send a key, so the stream is read here. */
export async function follow(runId, story, signal) {
  for (;;) {
    try {
      const headers = { "Last-Event-ID": story.lastId };
      const response = await request(`runs/${runId}/events`, { headers, signal });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", read; !(read = await reader.read()).done; ) {
        signal.throwIfAborted();
        const blocks = (rest + read.value).split("\n\n");
        rest = blocks.pop();
        for (const block of blocks) {
          const [, name, value, data] = block.match(/^(id|event): (\w+)\ndata: (.*)$/s) ?? [];
          if (name === "event") return JSON.parse(data);
          if (name === "id") story.hear(value, JSON.parse(data));
        }
      }
    } catch (error) {
      if (signal.aborted || error.status === 401 || error.code === "run_not_found") throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}
