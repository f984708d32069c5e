import type { Signal } from '@preact/signals';
import type { JSX } from 'preact';

const NARROWEST = 320;
/** What the chat keeps. panel.css holds to the same when the window shrinks. */
const CHAT_MIN = 360;
const STEP = 32;

/** The left edge of its parent, which is as wide as width says. */
export function Resizer({ width }: { width: Signal<number> }): JSX.Element {
  const resize = (edge: HTMLElement, wanted: (box: DOMRect) => number): void => {
    const panel = edge.parentElement;
    if (!panel) return;
    const widest = (panel.parentElement?.clientWidth ?? innerWidth) - CHAT_MIN;
    width.value = Math.round(Math.max(NARROWEST, Math.min(wanted(panel.getBoundingClientRect()), widest)));
  };
  return (
    <div
      class="panel-resizer" role="separator" tabIndex={0} aria-label="Width of the side panel" aria-orientation="vertical"
      aria-valuenow={width.value} aria-valuemin={NARROWEST} aria-valuemax={Math.max(width.value, innerWidth - CHAT_MIN)}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX }) => {
        if (currentTarget.hasPointerCapture(pointerId)) resize(currentTarget, (box) => box.right - clientX);
      }}
      onKeyDown={({ currentTarget, key }) => {
        const step = { ArrowLeft: STEP, ArrowRight: -STEP }[key];
        if (step) resize(currentTarget, (box) => box.width + step);
      }}
    />
  );
}
