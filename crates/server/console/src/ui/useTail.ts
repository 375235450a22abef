import { useCallback, useState } from "react";

const NEAR = 48;
/** For how many milliseconds after a wheel, a touch or a key a scroll counts as the user's. */
const GESTURE = 500;

export interface Tail {
  /** The user has scrolled up. */
  away: boolean;
  element?: HTMLElement;
  jump?: () => void;
  /** Stops following, wherever the element is now. */
  leave?: () => void;
}

/** Keeps a scrolling element at its end while its one child grows, unless the user has scrolled up. */
export function useTail() {
  const [tail, setTail] = useState<Tail>({ away: false });
  const ref = useCallback((element: HTMLElement | null) => {
    if (!element) return;
    let [following, top, size, touched] = [true, 0, "", -Infinity];
    const sizeNow = () => `${element.scrollHeight} ${element.clientHeight}`;
    const note = () => ([top, size] = [element.scrollTop, sizeNow()]);
    const toEnd = () => {
      element.scrollTop = element.scrollHeight;
      note();
    };
    const follow = (now: boolean) => {
      if (now !== following) setTail({ away: !now, element, jump, leave });
      following = now;
    };
    const jump = () => {
      follow(true);
      toEnd();
    };
    const leave = () => {
      follow(false);
      note();
    };
    const onScroll = () => {
      const left = element.scrollHeight - element.scrollTop - element.clientHeight;
      // The browser scrolls up too, when content above goes away.
      const isUsers = size === sizeNow() || performance.now() - touched < GESTURE;
      if (element.scrollTop < top && left > 2 && isUsers) follow(false);
      else if (left < NEAR) follow(true);
      note();
    };
    const onGesture = () => (touched = performance.now());
    // What the user unfolds must stay where it is.
    const onClick = ({ target }: Event) => {
      if (!(target instanceof Element) || !target.closest("details:not([open]) > summary, .code-more")) return;
      follow(false);
      requestAnimationFrame(onScroll);
    };
    const observer = new ResizeObserver(() => following && toEnd());
    [element, ...element.children].forEach((watched) => observer.observe(watched));
    const abort = new AbortController();
    const options = { passive: true, signal: abort.signal };
    element.addEventListener("scroll", onScroll, options);
    element.addEventListener("click", onClick, options);
    for (const type of ["wheel", "touchmove", "keydown"]) element.addEventListener(type, onGesture, options);
    setTail({ away: false, element, jump, leave });
    return () => {
      observer.disconnect();
      abort.abort();
    };
  }, []);
  return { ref, ...tail };
}
