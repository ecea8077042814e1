// Values kept in the browser, each under a name that holds its version.

// A browser may refuse storage, or have none left. The page then works without it.
export function stored(storage, name, version) {
  const key = `uttt-env.${name}.v${version}`;
  return {
    read() {
      try {
        return JSON.parse(window[storage].getItem(key));
      } catch {
        return null;
      }
    },
    write(value) {
      try {
        window[storage].setItem(key, JSON.stringify(value));
      } catch {}
    },
  };
}

export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
