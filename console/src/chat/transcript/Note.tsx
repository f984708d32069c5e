import { Bot, CircleStop, FoldVertical, MessageCircleQuestion, RotateCw, TriangleAlert, Users } from 'lucide-preact';
import type { JSX } from 'preact';
import { href } from '../../app/router';
import { cards } from '../../server/live';
import type { Remark } from './turn';

const DETAIL_MAX = 400;
const ICONS = {
  retry: RotateCw, compaction: FoldVertical, question: MessageCircleQuestion, delegation: Users, activity: Bot,
  warning: TriangleAlert, stop: CircleStop,
};

export function Note({ remark: { topic, text, detail, id = '', session } }: { remark: Remark }): JSX.Element | null {
  const Icon = ICONS[topic];
  if (topic === 'question' && cards.value[id]) return null;
  return (
    <p class={`remark ${topic}`}>
      <Icon size={15} aria-hidden />
      <span>
        {text}
        {detail && `: ${detail.length > DETAIL_MAX ? `${detail.slice(0, DETAIL_MAX)}…` : detail}`}
        {session && <> · <a href={href('chat', session)}>Open</a></>}
      </span>
    </p>
  );
}
