// Stack traces in terms of the author's files, where the engine knows only the bundle.

const IN_BUNDLE = /[^\s@]*bundle\.js:(\d+):\d+/g;

/**
 * @param {string} trace
 * @param {string} origins JSON, so that only a failure pays to read it.
 */
export function relocate(trace, origins) {
  /** @type {{ files: string[], lines: ([file: number, line: number] | null)[] }} */
  const { files, lines } = JSON.parse(origins);
  return trace.replace(IN_BUNDLE, (place, line) => {
    const origin = lines[line - 1];
    return origin ? `${files[origin[0]]}:${origin[1]}` : place;
  });
}

/**
 * The innermost place of a relocated trace that is in the author's own code.
 * @param {string} trace
 */
export function ownPlace(trace) {
  const places = trace.split("\n").map((frame) => frame.slice(frame.indexOf("@") + 1));
  return places.find((place) => /\.\w+:\d+$/.test(place) && !/node_modules\/|\.toolbay\//.test(place));
}
