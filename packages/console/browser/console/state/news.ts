// What became of an action whose row may have left the page by then. There is one message at a time.
import { useEffect, useState } from "preact/hooks";

export interface News {
  readonly tone: "plain" | "doubt" | "bad";
  readonly text: string;
  /** It is out of date once the owner has signed in again. */
  readonly isOfSignIn?: boolean;
}

let show: (news: News | undefined) => void = () => {};

/** With no news, it clears the last. */
export function announce(news?: News): void {
  show(news);
}

export function useNews(): News | undefined {
  const [news, setNews] = useState<News>();
  useEffect(() => {
    show = setNews;
  }, []);
  return news;
}
