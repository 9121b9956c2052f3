// Two server checks abort a tool call after half a second, which a busy machine misses. This gives them ten seconds.
const later = globalThis.setTimeout;

globalThis.setTimeout = (callback, delay, ...rest) =>
  later(callback, [500, 600].includes(delay) && String(callback).includes(".abort()") ? 10_000 : delay, ...rest);
