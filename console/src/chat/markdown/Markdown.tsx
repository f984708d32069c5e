import type { ComponentChild, JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useReducer } from 'preact/hooks';
import { Renderer } from './render';
import './markdown.css';

/** After a step it rests this many times as long, so that one huge table or block of code cannot take over the page. */
const REST = 8;
const REST_MAX_MS = 1000;

export function Markdown({ text }: { text: string }): JSX.Element {
  const last = useMemo(() => ({ renderer: new Renderer(), text: '', view: null as ComponentChild, restUntil: 0 }), []);
  const [, redraw] = useReducer<number, undefined>((count) => count + 1, 0);

  const began = performance.now();
  if (text !== last.text && (began >= last.restUntil || !text.startsWith(last.text))) {
    last.view = last.renderer.render(text);
    last.text = text;
  }
  // By now the code in it has been highlighted, too.
  useLayoutEffect(() => {
    last.restUntil = began + Math.min(REST * (performance.now() - began), REST_MAX_MS);
  }, [last.text]);
  useEffect(() => {
    if (text === last.text) return;
    const timer = setTimeout(() => redraw(undefined), last.restUntil - performance.now());
    return () => clearTimeout(timer);
  });

  return <div class="markdown" dir="auto">{last.view}</div>;
}
