// Gives a script its globals, and gives the engine the functions that drive it. `send` writes a line to the gateway.
(send, limits) => {
  const { parse, rawJSON, stringify } = JSON;
  const NO_PLATFORM = /^(fetch|require|process|XMLHttpRequest|WebSocket|Deno|Bun|window|document|Buffer|URL|URLSearchParams|Intl) is not defined/;
  const [waiting, running, timers, unhandled] = [[], new Map(), new Map(), new Map()];
  const callOf = new WeakMap();
  let [calls, lastTimer, logged, ending] = [0, 0, 0, undefined];

  // An id of 64 bits must come back as it went in.
  const exactly = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  const read = (json) => (/[:,[\s-]\d{16}|^\d{16}/.test(json) ? parse(json, exactly) : parse(json));
  JSON.parse = (json, reviver) => (reviver ? parse(json, reviver) : read(json));
  BigInt.prototype.toJSON = function () {
    return rawJSON(String(this));
  };

  // JSON would write each of these as `{}`.
  const whole = (_, value) => {
    if (typeof value !== "object") return value;
    if (value instanceof Promise) throw new TypeError("a Promise is not a value; put `await` before it, or use `await Promise.all`");
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set || value instanceof Iterator) return [...value];
    return value instanceof Error ? { name: value.name, message: value.message, ...value } : value;
  };
  // JSON would send these as null, which may clear a field.
  function asArgument(key, value) {
    const isLost = value === null ? this[key] instanceof Date : typeof value === "number" && !Number.isFinite(value);
    if (isLost || (value === undefined && Array.isArray(this))) throw new TypeError(`the argument \`${key}\` is ${this[key]}`);
    if (typeof value === "string" && !value.isWellFormed()) {
      throw new TypeError(`the argument \`${key}\` has half of a character, as \`slice\` can leave; use \`toWellFormed()\``);
    }
    return whole(key, value);
  }
  const clone = (value) => {
    if (value instanceof Date) return new Date(value);
    if (value instanceof Map || value instanceof Set) return new value.constructor(clone([...value]));
    if (Array.isArray(value)) return value.map(clone);
    return value && typeof value === "object" ? Object.fromEntries(clone(Object.entries(value))) : value;
  };

  // QuickJS would ignore a locale, a time zone or a currency, and give a wrong answer.
  for (const [owner, name, allowed] of [
    [Date, "toLocaleString", 0],
    [Date, "toLocaleDateString", 0],
    [Date, "toLocaleTimeString", 0],
    [Number, "toLocaleString", 0],
    [String, "localeCompare", 1],
  ]) {
    const plain = owner.prototype[name];
    const value = function (...given) {
      if (given.length <= allowed) return plain.apply(this, given);
      throw new RangeError(`${name} takes no locale or options here; use toISOString, toFixed or toLowerCase`);
    };
    Object.defineProperty(owner.prototype, name, { value, writable: true, configurable: true });
  }
  const exceeds = (json, bytes) =>
    json.length > bytes || (json.length * 3 > bytes && encodeURI(json).replace(/%../g, "%").length > bytes);

  const show = (value) => {
    if (value instanceof Error || typeof value !== "object") return String(value);
    try {
      return stringify(value, whole);
    } catch {
      return String(value);
    }
  };
  const log = (...values) => {
    if (logged > limits.log_bytes) return;
    const line = values.map(show).join(" ").slice(0, limits.log_bytes).toWellFormed();
    logged += line.length + 1;
    send(`{"log":${stringify(line)}}`);
  };

  const call = (tool, is_raw, args = {}) =>
    new Promise((resolve, reject) => {
      if (args !== null && (typeof args !== "object" || Array.isArray(args))) {
        throw new TypeError(`${tool} takes one object, with its arguments by name`);
      }
      const json = stringify(args ?? {}, asArgument);
      if (exceeds(json, limits.arguments_bytes)) {
        throw new RangeError(`the arguments of ${tool} are over the limit of ${limits.arguments_bytes} bytes`);
      }
      if (++calls > limits.calls) {
        // No `catch` may keep it going.
        send('{"exceeded":"calls"}');
        return;
      }
      const line = `{"call":{"id":${calls},"tool":${stringify(tool.slice(0, 512).toWellFormed())},"is_raw":${is_raw},"arguments":${json}}}`;
      // Made here, where the stack has the script's line.
      waiting.push({ id: calls, line, tool, resolve, reject, error: new Error() });
    });

  const isName = (key) => typeof key === "string" && key !== "then" && key !== "toJSON";
  const toolNamed = (name) => Object.assign((args) => call(name, false, args), { raw: (args) => call(name, true, args) });
  // A server's name has no `_`, so `my_crm__find` can only mean `my-crm__find`.
  const toolOf = (server, tool) => toolNamed(`${server.replaceAll("_", "-")}__${tool}`);
  const serverNamed = (server) =>
    new Proxy(toolNamed(server), { get: (_, tool) => (isName(tool) ? toolOf(server, tool) : undefined) });
  const tools = new Proxy(Object.create(null), {
    get(_, name) {
      if (!isName(name)) return undefined;
      const at = name.indexOf("__");
      return at < 0 ? serverNamed(name) : toolOf(name.slice(0, at), name.slice(at + 2));
    },
    ownKeys() {
      throw new TypeError("`tools` can't be listed; find tools with search_tools before writing the script");
    },
  });

  const earliest = () => [...timers.values()].reduce((first, timer) => (timer.due < first.due ? timer : first));
  Object.assign(globalThis, {
    tools,
    structuredClone: clone,
    console: {
      ...Object.fromEntries(["log", "info", "warn", "error", "debug", "dir", "table", "trace", "group"].map((name) => [name, log])),
      ...Object.fromEntries(["groupEnd", "time", "timeEnd"].map((name) => [name, () => {}])),
      assert: (holds, ...values) => (holds ? undefined : log("Assertion failed:", ...values)),
    },
    setTimeout(action, delay, ...values) {
      timers.set(++lastTimer, { id: lastTimer, due: Date.now() + Math.max(Number(delay) || 0, 0), run: () => action(...values) });
      return lastTimer;
    },
    clearTimeout: (id) => void timers.delete(id),
  });
  Object.defineProperty(globalThis, "onrejection", {
    value: (promise, error, isHandled) => void (isHandled ? unhandled.delete(promise) : unhandled.set(promise, error)),
  });

  const describe = (error) => {
    const missing = error instanceof ReferenceError ? error.message : "";
    let message = show(error);
    if (NO_PLATFORM.test(missing)) message += ". A script has only standard JavaScript, `tools`, `args`, `console` and `setTimeout`";
    if (missing.includes("__")) message += '. Write a tool as tools.server__tool, or as tools["my-server__my-tool"]';
    const line = Number(/[ (]script:(\d+)/.exec(error?.stack)?.[1]) || null;
    const cut = message.length > 8000 ? `${message.slice(0, 8000)} [cut]` : message;
    return stringify({ message: cut.toWellFormed(), line, call: callOf.get(error) ?? null });
  };
  const fail = (error) => {
    if (!ending?.hasFailed) ending = { hasFailed: true, error };
  };

  // Its last line, once it has one.
  const conclusion = () => {
    if (unhandled.size > 0 && (ending || running.size + waiting.length + timers.size === 0)) fail(unhandled.values().next().value);
    if (ending?.hasFailed) {
      // With no memory left even for an error, QuickJS throws null.
      const { error } = ending;
      const isFull = error === null || (error?.name === "InternalError" && /out of memory|string too long/.test(error.message));
      return isFull ? '{"exceeded":"memory"}' : `{"threw":${describe(error)}}`;
    }
    // Calls that nobody awaits are finished too, as after `forEach(async …)`.
    if (running.size + waiting.length > 0 || (!ending && timers.size > 0)) return undefined;
    if (!ending) throw new Error("the script awaits a Promise that nothing will settle");
    if (timers.size > 0) log(`[The script returned with ${timers.size} of its timers still set, and those did not run.]`);
    if (ending.value === undefined && logged === 0) log("[The script returned nothing. For a result, end it with `return`.]");
    const json = stringify(ending.value, whole) ?? "null";
    return exceeds(json, limits.output_bytes) ? '{"exceeded":"output"}' : `{"returned":${json}}`;
  };

  return {
    describe,
    fail,
    start(script, args) {
      globalThis.args = read(args);
      // A function that is returned is meant to be run.
      const called = (value) => (typeof value === "function" ? value(globalThis.args) : value);
      script().then(called).then((value) => (ending ??= { value }), fail);
    },
    settle(id, isOk, json) {
      const { tool, resolve, reject, error } = running.get(Number(id)) ?? { reject: fail };
      running.delete(Number(id));
      try {
        if (!tool) {
          const timer = timers.size > 0 && earliest();
          if (timer && timer.due <= Date.now() && timers.delete(timer.id)) timer.run();
        } else if (isOk) {
          resolve(read(json));
        } else {
          callOf.set(error, Number(id));
          Object.defineProperty(error, "name", { value: "ToolError" });
          reject(Object.assign(error, { tool }, read(json)));
        }
      } catch (thrown) {
        reject(thrown);
      }
    },
    // Runs whenever the script can't go on by itself, and tells whether it is over.
    step() {
      let last;
      try {
        last = conclusion();
      } catch (error) {
        fail(error);
        last = conclusion();
      }
      if (last) {
        send(last);
        return true;
      }
      for (const next of waiting.splice(0, calls > limits.calls ? 0 : limits.parallel - running.size)) {
        send(next.line);
        running.set(next.id, Object.assign(next, { line: "" }));
      }
      if (timers.size > 0) send(`{"sleep":${Math.min(Math.max(Math.ceil(earliest().due - Date.now()), 0), 2 ** 31)}}`);
      return false;
    },
  };
};
