/** A value outside React, in the shape that `useSyncExternalStore` takes. */
export function store<T>(value: T) {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set: (next: T) => {
      if (Object.is(next, value)) return;
      value = next;
      [...listeners].forEach((listener) => listener());
    },
    subscribe: (listener: () => void) => {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}

/** Text kept in the browser. Where storage is blocked or full, it is not kept, and `write` gives false. */
export function kept(where: "localStorage" | "sessionStorage", name: string) {
  const key = `tenon.${name}`;
  return {
    read() {
      try {
        return window[where].getItem(key) ?? "";
      } catch {
        return "";
      }
    },
    write(value: string) {
      try {
        if (value) window[where].setItem(key, value);
        else window[where].removeItem(key);
        return true;
      } catch {
        return false;
      }
    },
  };
}
