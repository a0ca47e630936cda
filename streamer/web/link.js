// Reaching the server, and saying why it cannot be reached.
const PATIENCE_MS = 4000;
const RETRY_MS = 2000;
const PROBLEMS = {
  no_token: "This page needs a token. Open the address that affect printed, which ends in #token=…, or give the token here.",
  wrong_token: "The token is wrong. The server makes new ones whenever it starts, so open the address that it printed last.",
  may_not_watch: "This token may only stream. To watch, open the address with the full token or the watch token.",
  stopped: "The server has stopped, or cannot be reached. Start it again, and open the address that it prints.",
  hung: "The server does not answer. It may be hung or overloaded: look at its terminal, and restart it if need be.",
  at_capacity: "The server is full. Try again when a stream has ended, or ask its owner to raise --max-streams.",
  dropped: "The connection broke, though the server is running. Try again.",
};

class Problem extends Error {
  constructor(code, message = PROBLEMS[code]) {
    super(message);
    this.code = code;
  }

  get isAboutToken() {
    return ["no_token", "wrong_token", "may_not_watch"].includes(this.code);
  }
}

// A + in a token is a +, not a space.
const addressPart = (name) => new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get(name) ?? "";

// A browser hides why a websocket was refused, so this asks over plain HTTP.
async function askAccess(token = addressPart("token")) {
  if (/[^ -~]/.test(token)) throw new Problem("wrong_token");
  let response;
  try {
    const headers = { Authorization: `Bearer ${token}` };
    response = await fetch("access", { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.ok) return await response.json();
  } catch ({ name }) {
    throw new Problem(name === "TimeoutError" ? "hung" : "stopped");
  }
  if (response.status === 401) throw new Problem(token ? "wrong_token" : "no_token");
  throw new Problem(response.status === 504 ? "hung" : "stopped");
}

// One websocket into a store. `closed` is fulfilled by an orderly end, and rejected with a Problem.
class Link {
  #lastHeard = performance.now();
  #lastError = null;
  #end;

  constructor(path, query, store) {
    const url = new URL(path, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    this.token = addressPart("token");
    url.search = new URLSearchParams(Object.entries({ ...query, token: this.token }).filter(([, v]) => v || v === 0));
    this.socket = new WebSocket(url);
    const watchdog = setInterval(() => this.#check(), 1000);
    this.closed = new Promise((resolve, reject) => (this.#end = { resolve, reject })).finally(() => {
      clearInterval(watchdog);
      this.socket.onmessage = this.socket.onclose = null;
      this.socket.close();
    });
    this.opened = Promise.race([new Promise((resolve) => (this.socket.onopen = resolve)), this.closed]);
    this.opened.catch(() => {}); // `closed` tells of it
    this.socket.onclose = (event) => this.#explain(event).then(this.#end.resolve, this.#end.reject);
    this.socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      this.#lastHeard = performance.now();
      if (event.type === "error") this.#lastError = event;
      if (event.session) store.take(event);
    };
  }

  get isOpen() {
    return this.socket.readyState === WebSocket.OPEN;
  }

  send(data) {
    if (this.isOpen) this.socket.send(data);
  }

  close() {
    this.#end.resolve();
  }

  #check() {
    if (performance.now() - this.#lastHeard < PATIENCE_MS / 2) return;
    this.#lastHeard = performance.now() + PATIENCE_MS;
    askAccess(this.token).catch(this.#end.reject);
  }

  async #explain({ code }) {
    const error = this.#lastError;
    if (code === 1000) return;
    if (code === 1001) throw new Problem("stopped");
    if (error && code !== 1006) throw new Problem(error.code, PROBLEMS[error.code] ?? error.message);
    await askAccess(this.token);
    throw new Problem("dropped");
  }
}

// Follows /events until the `signal` aborts. It takes up again where it was, whenever it can.
async function watch(store, signal, onstate) {
  const stream = addressPart("stream");
  let last = {};
  const take = (event) => {
    if (event.seq != null) last = { session: event.session, after: event.seq };
    store.take(event);
  };
  while (!signal.aborted) {
    try {
      const { role, takes_streams } = await askAccess();
      if (role === "stream") throw new Problem("may_not_watch");
      if (signal.aborted) return;
      const link = new Link("events", { stream, ...(takes_streams && !stream ? {} : last) }, { take });
      signal.onabort = () => link.close();
      await link.opened;
      onstate(null);
      await link.closed;
    } catch (problem) {
      if (!signal.aborted) onstate(problem);
    }
    store.halt();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
