import { useCallback, useState } from "react";

const NEAR = 48;

/** Keeps a scrolling element at its end while its one child grows, unless the user has scrolled up. */
export function useTail() {
  const [tail, setTail] = useState<{ away: boolean; jump?: () => void }>({ away: false });
  const ref = useCallback((element: HTMLElement | null) => {
    if (!element) return;
    let [following, top] = [true, 0];
    const toEnd = () => {
      element.scrollTop = element.scrollHeight;
      top = element.scrollTop;
    };
    const follow = (now: boolean) => {
      if (now !== following) setTail({ away: !now, jump });
      following = now;
    };
    const jump = () => {
      follow(true);
      toEnd();
    };
    const onScroll = () => {
      const left = element.scrollHeight - element.scrollTop - element.clientHeight;
      if (element.scrollTop < top && left > 2) follow(false);
      else if (left < NEAR) follow(true);
      top = element.scrollTop;
    };
    // What the user unfolds must stay where it is.
    const onClick = ({ target }: Event) => {
      if (!(target instanceof Element) || !target.closest("details:not([open]) > summary, .code-more")) return;
      follow(false);
      requestAnimationFrame(onScroll);
    };
    const observer = new ResizeObserver(() => following && toEnd());
    [element, ...element.children].forEach((watched) => observer.observe(watched));
    element.addEventListener("scroll", onScroll, { passive: true });
    element.addEventListener("click", onClick);
    setTail({ away: false, jump });
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", onScroll);
      element.removeEventListener("click", onClick);
    };
  }, []);
  return { ref, ...tail };
}
